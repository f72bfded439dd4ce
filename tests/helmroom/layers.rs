//! The source keeps to the layers in `docs/architecture.md`.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// The lowest layer comes first. A module that is not listed is a helper that sits below `board`.
const LAYERS: [&[&str]; 13] = [
    &["board"],
    &["error"],
    &["rules", "git"],
    &["config", "store"],
    &["project"],
    &["history", "survey", "forge"],
    &["evidence"],
    &["write"],
    &["watch"],
    &["runtime"],
    &["ops"],
    &["api"],
    &["cli", "tui", "mcp"],
];

fn height(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// Returns each source file's top module, its path, and its text without its tests.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file());
    let source = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (path.split(['/', '.']).next().unwrap().to_owned(), path, code)
    };
    files.map(source).filter(|(_, path, _)| !path.contains("tests")).collect()
}

#[test]
fn imports_point_down() {
    let import = Regex::new(r"crate::(?:(\w+)|\{([^}]*)\})").unwrap();
    let mut upward = Vec::new();
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str().split(',').map(str::trim);
            upward.extend(
                names.filter(|name| height(name) > height(&module)).map(|name| format!("{path}: {name}")),
            );
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn front_ends_act_only_through_ops() {
    let bypass =
        Regex::new(r"crate::(write|watch)\b|\b(history|supervisor|merge|worktree|runtime)::[a-z_]+\(")
            .unwrap();
    let front_ends = sources().into_iter().filter(|(module, ..)| height(module) == height("cli"));
    let found: Vec<_> = front_ends
        .filter_map(|(_, path, code)| Some((path, bypass.find(&code)?.as_str().to_owned())))
        .collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn planning_a_write_writes_nothing() {
    let effect =
        Regex::new(r"std::fs|write::(apply|observe|perform)|\.append\(|\.hand_in\(|store::save").unwrap();
    let plans = sources().into_iter().filter(|(_, path, _)| path.starts_with("write/plan/"));
    let found: Vec<_> = plans.filter(|(.., code)| effect.is_match(code)).map(|(_, path, _)| path).collect();
    assert!(found.is_empty(), "{found:#?}");
}
