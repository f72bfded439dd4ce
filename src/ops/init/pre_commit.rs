//! Installs the pre-commit hook, so that one that was there goes on working.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Setup;
use crate::error::{AboutFile, Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::printable::shell_word;
use crate::project::Project;
use crate::temporary;

const HOOK: &str = include_str!("../../../assets/init/pre-commit");
const CALL_EARLIER: &str =
    "if [ -x \"$0.before-helmroom\" ]; then\n  exec \"$0.before-helmroom\" \"$@\"\nfi\n";
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];
/// Scripts ask for their own path in these ways.
const OWN_NAME: [&str; 9] =
    ["$0", "${0", "BASH_SOURCE", "argv[0]", "argv[1]", "__file__", "__FILE__", "__filename", "PROGRAM_NAME"];

/// Hook managers tell by a hook's name and folder what to run. So a shell script stays where it
/// is and gains the check; another hook moves aside only if it does not ask for its name.
pub fn install_hook(project: &Project, setup: &mut Setup) -> Result<()> {
    let hook = project.repository.hooks_dir()?.join("pre-commit");
    let name = project
        .repository
        .relative(&hook)
        .map_or_else(|| hook.display().to_string(), |file| file.to_string());
    // A hook that is missing or is no text has no script to extend.
    let old = fs::read_to_string(&hook).ok();
    if old.as_ref().is_some_and(|text| text.contains("check --staged")) {
        setup.kept.push(name);
        return Ok(());
    }
    let program = crate::own_program::path().about(&hook)?.display().to_string();
    let script = HOOK.replace("INSTALLED_AT", &shell_word(&program));
    let folder = hook.parent().unwrap_or(&hook);
    let prepare = |text: &str, mode| {
        fs::create_dir_all(folder).and_then(|()| temporary::write(folder, text.as_bytes(), mode)).about(&hook)
    };
    let running_mode =
        hook.metadata().ok().map(|old| old.permissions().mode()).filter(|mode| mode & 0o111 != 0);
    if let Some(mode) = running_mode {
        if let Some(joined) = old.as_ref().filter(|_| !hook.is_symlink()).and_then(|old| join(&script, old)) {
            prepare(&joined, mode & 0o777)?.persist(&hook).about(&hook)?;
            setup.extended.push(name);
            return Ok(());
        }
        if old.is_none_or(|old| OWN_NAME.iter().any(|way| old.contains(way))) {
            return Err(left_alone(phrase!(
                "{name} may depend on its own name, and was left as it is",
                "{name} 可能依赖自己的文件名，因此未作改动"
            )));
        }
    }
    let new = prepare(&(script + CALL_EARLIER), 0o777)?;
    if hook.symlink_metadata().is_ok() {
        move_aside(&hook, &name)?;
        setup.kept.push(format!("{name}.before-helmroom"));
    }
    new.persist(&hook).about(&hook)?;
    setup.created.push(name);
    Ok(())
}

/// Returns `old` with our lines after its `#!`, or `None` unless a shell runs it. Git runs a hook without
/// that line in a shell.
fn join(ours: &str, old: &str) -> Option<String> {
    let (_, check) = ours.split_once('\n')?;
    let Some(rest) = old.strip_prefix("#!") else {
        return (!old.contains('\0')).then(|| format!("{check}\n{old}"));
    };
    let (interpreter, body) = rest.split_once('\n').unwrap_or((rest, ""));
    let is_shell = interpreter.split([' ', '/']).any(|word| SHELLS.contains(&word));
    is_shell.then(|| format!("#!{interpreter}\n{check}\n{body}"))
}

fn move_aside(hook: &Path, name: &str) -> Result<()> {
    let aside = hook.with_extension("before-helmroom");
    if aside.symlink_metadata().is_ok() {
        return Err(left_alone(phrase!(
            "{name} and {name}.before-helmroom both exist",
            "{name} 和 {name}.before-helmroom 都已存在"
        )));
    }
    fs::rename(hook, &aside).about(hook)
}

fn left_alone(why: Phrase) -> Error {
    Error::failed(why).hint(phrase!(
        "Add `helmroom check --staged` to the hook yourself.",
        "请自行把 `helmroom check --staged` 加入该钩子。"
    ))
}
