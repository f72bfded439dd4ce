//! Finds the programs, toolchains and certificates that a run needs from places that a sandbox hides.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::environment::CERTIFICATES;
use crate::files::{entries, is_program};

/// The system needs these files, which lie in or link to the hidden places.
const SYSTEM_FILES: [&str; 3] = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"];
/// These paths in the home folder hold the programs behind launchers on `PATH`, or choose their versions.
/// They hold no login.
const IN_HOME: [&str; 32] = [
    ".rustup",
    ".nvm/versions",
    ".nvm/alias",
    ".nvm/nvm.sh",
    ".nvm/nvm-exec",
    ".volta",
    ".pyenv",
    ".rbenv",
    ".nodenv",
    ".goenv",
    ".jenv",
    ".asdf",
    ".asdfrc",
    ".sdkman/candidates",
    ".bun/install/global",
    ".local/share/mise",
    ".local/state/mise/trusted-configs",
    ".local/share/fnm",
    ".local/share/pnpm",
    ".local/share/pipx",
    ".local/pipx/venvs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/claude",
    ".tool-versions",
    ".nvmrc",
    ".node-version",
    ".python-version",
    ".ruby-version",
    ".go-version",
    ".java-version",
    ".m2/toolchains.xml",
];
/// Each of these variables moves a toolchain to the folder that it names.
const MOVED_BY: [&str; 15] = [
    "RUSTUP_HOME",
    "VOLTA_HOME",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "NODENV_ROOT",
    "GOENV_ROOT",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "FNM_DIR",
    "PNPM_HOME",
    "JAVA_HOME",
    "GOROOT",
    "DOTNET_ROOT",
    "MAVEN_HOME",
];
/// These files mark the folder that Go, a JDK, Maven or Gradle is unpacked in, all of which its programs need.
const TOOLCHAIN_FILES: [&str; 4] = ["src/cmd/go", "lib/jrt-fs.jar", "bin/m2.conf", "init.d/readme.txt"];
/// Each link that leads into a hidden place costs a mount, and each mount slows the next.
const MOST_LINKS: usize = 100;
const LONGEST_CHAIN: usize = 8;

/// Returns the paths of what is on `PATH` and of what the command names, wherever they are installed.
pub fn programs(
    argv: &[String],
    search_path: &str,
    environment: &BTreeMap<String, String>,
    homes: &[PathBuf],
) -> Vec<PathBuf> {
    let folders: Vec<PathBuf> = std::env::split_paths(search_path).filter(|at| at.is_absolute()).collect();
    let prefixes = folders.iter().filter(|folder| folder.ends_with("bin")).filter_map(|bin| bin.parent());
    let is_toolchain = |prefix: &&Path| {
        TOOLCHAIN_FILES.iter().any(|file| prefix.join(file).exists())
            && !homes.iter().any(|home| home.starts_with(prefix))
    };
    let mut paths: Vec<PathBuf> = prefixes
        .clone()
        .flat_map(|prefix| ["lib", "libexec", "pyvenv.cfg"].map(|name| prefix.join(name)))
        .collect();
    paths.extend(prefixes.filter(is_toolchain).map(Path::to_owned));
    paths.extend(homes.iter().flat_map(|home| IN_HOME.map(|name| home.join(name))));
    let moved = MOVED_BY.iter().filter_map(|name| environment.get(*name)).map(PathBuf::from);
    paths.extend(moved.filter(|folder| folder.is_absolute()));
    paths.extend(SYSTEM_FILES.map(PathBuf::from));
    // `sh -c` has its programs among the words of a later argument.
    let words = argv.iter().flat_map(|word| [word.as_str()].into_iter().chain(word.split(' ').next()));
    let line = if let [shell, flag, line] = argv
        && shell == "sh"
        && flag == "-c"
    {
        line.as_str()
    } else {
        ""
    };
    let in_line =
        line.split([' ', '\n', '(', ')', ';']).filter(|word| !word.is_empty() && !word.contains('/'));
    let words = words.chain(in_line);
    let named =
        words.filter_map(|word| folders.iter().map(|folder| folder.join(word)).find(|path| is_program(path)));
    let in_home = folders.iter().filter(|folder| homes.iter().any(|home| folder.starts_with(home)));
    let links =
        in_home.flat_map(|folder| entries(folder)).filter(|path| path.is_symlink() && is_program(path));
    let chains: Vec<Vec<PathBuf>> = named.chain(links.take(MOST_LINKS)).map(chain_of).collect();
    let ends: BTreeSet<&PathBuf> = chains.iter().filter_map(|chain| chain.last()).collect();
    // A program that has just vanished has no package to show.
    for real in ends.into_iter().filter_map(|end| end.canonicalize().ok()) {
        paths.extend(
            real.ancestors().filter(|above| above.ends_with("node_modules")).last().map(Path::to_owned),
        );
        paths.extend(python_environment_of(&real));
        paths.extend(real.ancestors().nth(2).filter(is_toolchain).map(Path::to_owned));
    }
    [paths, chains.concat(), folders].concat()
}

/// Returns the parts of the virtual environment that a program is installed in, as Poetry's installer does it.
fn python_environment_of(program: &Path) -> Vec<PathBuf> {
    let prefix = program.ancestors().nth(2).filter(|prefix| prefix.join("pyvenv.cfg").is_file());
    let Some(prefix) = prefix else { return Vec::new() };
    let parts = ["bin", "lib", "lib64", "pyvenv.cfg"].map(|name| prefix.join(name));
    let interpreter = chain_of(prefix.join("bin/python"));
    let library = interpreter.last().and_then(|real| Some(real.parent()?.parent()?.join("lib")));
    parts.into_iter().chain(library).chain(interpreter).collect()
}

/// Returns the files and folders of certificates that variables name, and what the links in those lead to.
pub fn certificates(environment: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let values = environment.iter().filter(|(name, _)| CERTIFICATES.contains(&&*name.to_ascii_uppercase()));
    let named: Vec<PathBuf> = values
        .flat_map(|(_, value)| std::env::split_paths(value))
        .filter(|path| path.is_absolute())
        .collect();
    let inside = named.iter().filter(|path| path.is_dir()).flat_map(|folder| entries(folder));
    let linked = inside.filter(|path| path.is_symlink() && path.is_file()).flat_map(chain_of).collect();
    [named, linked].concat()
}

/// Returns the path, and each path that following it as a link passes through.
fn chain_of(path: PathBuf) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| {
        // Reading fails for the file at the end, which is no link.
        let (mut next, target) = (link.parent()?.canonicalize().ok()?, link.read_link().ok()?);
        for part in target.components() {
            if part == Component::ParentDir {
                next.pop();
            } else if part != Component::CurDir {
                next.push(part);
            }
        }
        Some(next)
    };
    std::iter::successors(Some(path), follow).take(LONGEST_CHAIN).collect()
}
