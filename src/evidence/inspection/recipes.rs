//! Reads what a named script of `package.json`, or a target of a Makefile or a justfile, runs.

use serde_json::Value;

use super::Pattern;

/// These settings decide whether a failing recipe fails at all.
const MAKE_SETTINGS: [&str; 4] = [".IGNORE", "SHELL", ".SHELLFLAGS", "MAKEFLAGS"];

static VARIABLE: Pattern = Pattern::new(r"\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}");
static ASSIGNMENT: Pattern = Pattern::new(r"^(?:export\s+|override\s+)?([\w.]+)\s*(?:[:?+!]|::)?=");

/// A manifest that is not JSON has no keys.
pub fn package_key(manifest: &str, key: &str) -> Option<Value> {
    serde_json::from_str::<Value>(manifest).ok()?.get_mut(key).map(Value::take)
}

pub fn package_script(manifest: &str, name: &str) -> Option<String> {
    package_key(manifest, "scripts")?.get(name)?.as_str().map(str::to_owned)
}

/// Returns the recipes of the target and of the targets that it needs, and the variables that they use.
/// Without a name, the target is the first.
pub fn make_lines(makefile: &str, target: Option<&str>) -> Vec<String> {
    let text = makefile.replace("\\\n", " ");
    let (mut rules, mut assignments) = (Vec::<(Vec<&str>, Vec<&str>, Vec<&str>)>::new(), Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')) {
        if line.starts_with([' ', '\t']) {
            if let Some((.., recipe)) = rules.last_mut() {
                recipe.push(line.trim());
            }
        } else if let Some(name) = ASSIGNMENT.groups(line).next() {
            assignments.push((name, line));
        } else if let Some((names, rest)) = line.split_once(':') {
            let rest = rest.split('#').next().unwrap_or_default();
            let (needs, inline) =
                rest.split_once(';').map_or((rest, None), |(needs, it)| (needs, Some(it.trim())));
            rules.push((
                names.split_whitespace().collect(),
                needs.split_whitespace().collect(),
                Vec::from_iter(inline),
            ));
        }
    }
    let first =
        rules.iter().flat_map(|(names, ..)| names.iter().copied()).find(|name| !name.starts_with('.'));
    let (mut wanted, mut lines) = (Vec::from_iter(target.or(first)), Vec::new());
    wanted.extend(MAKE_SETTINGS);
    let mut at = 0;
    while let Some(&name) = wanted.get(at) {
        at += 1;
        let mut more = Vec::new();
        for (_, needs, recipe) in rules.iter().filter(|(names, ..)| names.contains(&name)) {
            // A prerequisite that is a file belongs to the build, which most work changes.
            let targets: Vec<&str> =
                needs.iter().copied().filter(|it| !it.contains(['.', '/', '$'])).collect();
            lines.push(format!(": {name} {}", targets.join(" ")));
            lines.extend(recipe.iter().map(|line| line.to_string()));
            more.extend(targets);
            more.extend(recipe.iter().flat_map(|line| VARIABLE.groups(line)));
        }
        for (_, line) in assignments.iter().filter(|(variable, _)| *variable == name) {
            lines.push(line.to_string());
            more.extend(VARIABLE.groups(line));
        }
        for name in more {
            if !wanted.contains(&name) {
                wanted.push(name);
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(concat!(include_str!("recipes.rs"), include_str!("check.rs")), |text| {
            package_script(text, "test");
            make_lines(text, None);
            make_lines(&format!("test: {text}\n\t{text}"), Some("test"));
        });
    }
}
