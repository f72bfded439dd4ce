//! npm, pnpm, yarn and bun.

use serde_json::Value;

use super::{Folder, Toolchain};

/// Each package manager comes with the lock files that it writes.
const MANAGERS: [(&str, &[&str]); 4] = [
    ("pnpm", &["pnpm-lock.yaml"]),
    ("yarn", &["yarn.lock"]),
    ("bun", &["bun.lock", "bun.lockb"]),
    ("npm", &["package-lock.json", "npm-shrinkwrap.json"]),
];
/// These servers take their port from an argument. Most others read `PORT`.
const TAKE_PORT_ARGUMENT: [&str; 6] = ["vite", "astro", "ng", "webpack", "vue-cli-service", "docusaurus"];

pub(super) fn find(folder: &Folder) -> Option<Toolchain> {
    let manifest = manifest(folder)?;
    let name = manager(folder).or_else(|| manager(&folder.root())).unwrap_or("npm");
    let script =
        |name: &str| manifest["scripts"][name].as_str().filter(|line| !line.contains("no test specified"));
    // Only npm needs `--` before a script's own arguments.
    let run = |script: &str, arguments: &str| {
        let start = if script == "test" && name != "bun" {
            format!("{name} test")
        } else {
            format!("{name} run {script}")
        };
        let separator = if name == "npm" { " --" } else { "" };
        if arguments.is_empty() { start } else { format!("{start}{separator} {arguments}") }
    };
    let check = match script("test") {
        // These wait for changes unless they are told not to.
        Some(line) if starts(line, &["react-scripts", "craco"]) => {
            Some(format!("CI=true {}", run("test", "")))
        }
        Some(line) if starts(line, &["ng"]) => Some(run("test", "--watch=false")),
        // Tests that drive a browser need more than `setup` installs.
        Some(line) if !starts(line, &["playwright", "cypress"]) => Some(run("test", "")),
        _ => ["check", "build", "typecheck", "lint"]
            .into_iter()
            .find(|name| script(name).is_some())
            .map(|name| run(name, "")),
    };
    let preview = ["dev", "start", "serve"].into_iter().find_map(|name| {
        Some(run(name, if starts(script(name)?, &TAKE_PORT_ARGUMENT) { "--port $PORT" } else { "" }))
    });
    let is_workspace = !manifest["workspaces"].is_null() || folder.has("pnpm-workspace.yaml");
    Some(Toolchain {
        name,
        family: "node",
        setup: Some(install(folder, name)),
        check,
        preview,
        is_workspace,
        ..Toolchain::default()
    })
}

pub(super) fn parsed(folder: &Folder) -> Option<serde_json::Result<Value>> {
    Some(serde_json::from_str(folder.text("package.json")?.trim_start_matches('\u{feff}')))
}

/// A manifest that is not JSON still makes a Node project, with no scripts. `fault_in` reports it.
fn manifest(folder: &Folder) -> Option<Value> {
    parsed(folder).map(Result::unwrap_or_default)
}

fn manager(folder: &Folder) -> Option<&'static str> {
    let declared =
        manifest(folder).and_then(|manifest| Some(manifest["packageManager"].as_str()?.to_owned()));
    let is_declared =
        |name: &str| declared.as_ref().is_some_and(|declared| declared.split('@').next() == Some(name));
    let by_lock = || MANAGERS.iter().find(|(_, locks)| folder.first_of(locks).is_some());
    let found = MANAGERS.iter().find(|(name, _)| is_declared(name)).or_else(by_lock);
    found.map(|(name, _)| *name).or(folder.has("pnpm-workspace.yaml").then_some("pnpm"))
}

fn install(folder: &Folder, manager: &str) -> String {
    let is_locked = MANAGERS.iter().any(|(name, locks)| *name == manager && folder.first_of(locks).is_some());
    let is_modern_yarn = || folder.text("yarn.lock").is_some_and(|lock| lock.contains("__metadata:"));
    match manager {
        // A new lock file would show beside the work in every review.
        "npm" if !is_locked => "npm install --no-package-lock".to_owned(),
        _ if !is_locked => format!("{manager} install"),
        "npm" => "npm ci".to_owned(),
        "yarn" if is_modern_yarn() => "yarn install --immutable".to_owned(),
        _ => format!("{manager} install --frozen-lockfile"),
    }
}

/// Tells whether the script's last command starts one of the programs, since arguments are added to that one.
fn starts(script: &str, programs: &[&str]) -> bool {
    let last = script.rsplit(['&', ';']).next().unwrap_or_default();
    let mut words = last
        .split_whitespace()
        .filter(|word| !word.contains('=') && !["cross-env", "npx", "bunx"].contains(word));
    words.next().is_some_and(|program| programs.contains(&program))
}
