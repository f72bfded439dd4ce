//! Names the packages that a change makes the project depend on.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::Pattern;
use super::changed_file::{ChangedFile, extension};
use super::recipes::package_key;
use super::test_code::is_test_file;
use crate::board::RepoPath;
use crate::evidence::{Warning, WarningKind};
use crate::phrase::{listed, phrase};

const NAMES_LISTED: usize = 8;
const JSON_KEYS: [&str; 6] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "require", "require-dev"];

static REQUIREMENT: Pattern =
    Pattern::new(r"(?m)^\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[=<>~!;@#(\\])|[#&]egg=([\w.-]+)");
static SETUP_PY_LIST: Pattern =
    Pattern::new(r#"(?:install_requires|tests_require)\s*=\s*\[((?:[^\]"']|"[^"]*"|'[^']*')*)\]"#);
static SETUP_CFG_LIST: Pattern = Pattern::new(r"(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)");
static QUOTED: Pattern = Pattern::new(r#""([^"]*)"|'([^']*)'"#);
static GO_MODULE: Pattern =
    Pattern::new(r"(?m)^(?:require[ \t]+|[ \t]+)(\S+\.\S+)[ \t]+v\d\S*[ \t]*(?:\r?$|//)");
static MAVEN_DEPENDENCY: Pattern =
    Pattern::new(r"(?s)<(?:dependency|plugin)>.*?<artifactId>\s*([\w.-]+)\s*</artifactId>");
static GRADLE_DEPENDENCY: Pattern =
    Pattern::new(r#"["']([A-Za-z][\w.-]*:[A-Za-z][\w.-]*)(?::[^"'\s]*)?["']"#);
static GEM: Pattern =
    Pattern::new(r#"(?m)^\s*(?:gem|\w+\.add_(?:runtime_|development_)?dependency)[\s(]+["']([\w.-]+)["']"#);
static NUGET_PACKAGE: Pattern = Pattern::new(r#"<Package(?:Reference|Version)\s+Include="([\w.-]+)""#);
static HEX_PACKAGE: Pattern = Pattern::new(r#"\{:(\w+),\s*(?:"|git)"#);
static SWIFT_PACKAGE: Pattern = Pattern::new(r#"\.package\([^)]*url:\s*"[^"]*/([\w.-]+?)(?:\.git)?""#);
static PUB_LIST: Pattern = Pattern::new(r"(?m)^(?:dev_)?dependencies:(.*(?:\n(?:[ \t].*)?)*)");
static PUB_PACKAGE: Pattern = Pattern::new(r"(?m)^  (\w+):");
static SUBMODULE: Pattern = Pattern::new(r"(?m)^\s*path\s*=\s*(\S+)");

/// A package that only moves from one manifest to another is not new.
pub fn warnings(files: &[&ChangedFile]) -> Vec<Warning> {
    let old_names = |file: &&ChangedFile| file.old_path().map(|path| names(path, &file.old));
    let known: BTreeSet<String> = files.iter().filter_map(old_names).flatten().collect();
    let warning = |file: &&ChangedFile| {
        let path = &file.path;
        let is_fixture =
            is_test_file(path) && path.as_str().contains("fixture") || path.as_str().contains("testdata/");
        // Go lists what its dependencies need, and marks it.
        let direct: String =
            file.new.lines().filter(|it| !it.ends_with("// indirect")).flat_map(|it| [it, "\n"]).collect();
        let new: Vec<String> =
            names(path, &direct).into_iter().filter(|name| !known.contains(name)).collect();
        let more = if new.len() > NAMES_LISTED { ", …" } else { "" };
        let (count, list) = (new.len(), listed(new.iter().take(NAMES_LISTED).map(|name| super::mask(name))));
        let message = match count {
            _ if is_fixture => return None,
            0 => return None,
            1 => phrase!("adds the dependency {list} ({path})", "新增依赖 {list}（{path}）"),
            _ => phrase!(
                "adds {count} dependencies: {list}{more} ({path})",
                "新增 {count} 个依赖：{list}{more}（{path}）"
            ),
        };
        Some(Warning::at(WarningKind::Dependency, path, message))
    };
    files.iter().filter_map(warning).collect()
}

/// A manifest that cannot be parsed names nothing.
fn names(path: &RepoPath, text: &str) -> BTreeSet<String> {
    let all = |pattern: &Pattern| pattern.groups(text).map(str::to_owned).collect();
    let table = || text.parse::<Table>().unwrap_or_default();
    let is_requirements = (path.file_name().contains("requirements")
        || path.parent().file_name() == "requirements")
        && matches!(extension(path), "txt" | "in");
    match (path.file_name(), extension(path)) {
        ("package.json" | "composer.json", _) => json_names(text),
        ("Cargo.toml", _) => cargo_names(&table()),
        ("pyproject.toml" | "Pipfile", _) => python_names(&table()),
        ("setup.py", _) => {
            SETUP_PY_LIST.groups(text).flat_map(|it| QUOTED.groups(it)).flat_map(requirements).collect()
        }
        ("setup.cfg", _) => SETUP_CFG_LIST.groups(text).flat_map(requirements).collect(),
        // A compiled list also pins what the dependencies need.
        _ if is_requirements && text.contains("    # via") => BTreeSet::new(),
        _ if is_requirements => requirements(text).collect(),
        ("go.mod", _) => all(&GO_MODULE),
        ("pom.xml", _) => all(&MAVEN_DEPENDENCY),
        ("build.gradle" | "build.gradle.kts" | "libs.versions.toml", _) => all(&GRADLE_DEPENDENCY),
        ("Gemfile", _) | (_, "gemspec") => all(&GEM),
        ("Directory.Packages.props", _) | (_, "csproj" | "fsproj") => all(&NUGET_PACKAGE),
        ("mix.exs", _) => all(&HEX_PACKAGE),
        ("Package.swift", _) => all(&SWIFT_PACKAGE),
        ("pubspec.yaml", _) => {
            PUB_LIST.groups(text).flat_map(|it| PUB_PACKAGE.groups(it)).map(str::to_owned).collect()
        }
        (".gitmodules", _) => all(&SUBMODULE),
        _ => BTreeSet::new(),
    }
}

fn json_names(text: &str) -> BTreeSet<String> {
    let is_own =
        |version: &str| ["workspace:", "file:", "link:"].iter().any(|start| version.starts_with(start));
    let lists = JSON_KEYS.iter().filter_map(|key| package_key(text, key)?.as_object().cloned());
    lists
        .flatten()
        .filter(|(_, version)| !version.as_str().is_some_and(is_own))
        .map(|(name, _)| name)
        .collect()
}

/// The lists may lie at any depth, as under `[target.'cfg(unix)']` and `[workspace]`.
fn cargo_names(table: &Table) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (key, inner) in table.iter().filter_map(|(key, value)| Some((key, value.as_table()?))) {
        if !key.ends_with("dependencies") {
            names.extend(cargo_names(inner));
            continue;
        }
        let foreign =
            inner.iter().filter(|(_, it)| it.get("path").is_none() && it.get("workspace").is_none());
        names.extend(
            foreign.map(|(name, it)| it.get("package").and_then(Value::as_str).unwrap_or(name).to_owned()),
        );
    }
    names
}

fn python_names(table: &Table) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (key, value) in table {
        let is_list = key.ends_with("dependencies")
            || ["dependency-groups", "requires", "packages", "dev-packages"].contains(&key.as_str());
        let entries = |list: &Value| -> Vec<String> {
            list.as_array().into_iter().flatten().filter_map(Value::as_str).flat_map(requirements).collect()
        };
        match value {
            // setuptools has a `packages` of its own, for the project's modules.
            _ if key == "setuptools" => {}
            Value::Array(_) if is_list && key != "packages" => names.extend(entries(value)),
            Value::Table(inner) if is_list => {
                for (name, value) in inner.iter().filter(|(name, _)| *name != "python") {
                    names.extend(if value.is_array() {
                        entries(value)
                    } else {
                        requirements(name).collect()
                    });
                }
            }
            Value::Table(inner) => names.extend(python_names(inner)),
            _ => {}
        }
    }
    names
}

/// PyPI tells neither case nor `_` and `.` from `-`.
fn requirements(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .flat_map(|line| REQUIREMENT.groups(line))
        .map(|name| name.to_lowercase().replace(['_', '.'], "-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_manifest_names_its_packages_and_not_the_projects_own() {
        for (file, text, expected) in [
            ("package.json", r#"{"name": "a", "dependencies": {"b": "1", "c": "workspace:*"}}"#, "b"),
            ("Cargo.toml", "[target.x.dev-dependencies]\na = { package = 'b' }\nc.path = '../c'", "b"),
            (
                "pyproject.toml",
                "[project]\nname = 'a'\ndependencies = ['B_b[x]>=1']\n[dependency-groups]\nd = ['c']",
                "b-b, c",
            ),
            ("pyproject.toml", "[tool.poetry.dependencies]\npython = '3'\nb = '1'", "b"),
            ("requirements-dev.txt", "# a\n-r base.txt\nb==1\r\nc ; python_version < '4'\n", "b, c"),
            ("setup.py", "setup(name='a', install_requires=['b[x]>=1', \"c\"])", "b, c"),
            ("setup.cfg", "[options]\ninstall_requires =\n    b>=1\nzip_safe = no\n", "b"),
            (
                "go.mod",
                "module x.test/a\n\nrequire (\n\tx.test/b v1.0.0\n)\nrequire x.test/c v0.1.0\n",
                "x.test/b, x.test/c",
            ),
            (
                "pom.xml",
                "<artifactId>a</artifactId><dependency>\n<artifactId>b</artifactId></dependency>",
                "b",
            ),
            (
                "build.gradle.kts",
                "implementation(\"x.test:b:1.0\")\nimplementation(project(\":c\"))",
                "x.test:b",
            ),
            ("Gemfile", "gem 'b', '~> 1'\n# gem 'c'\n", "b"),
            ("a.csproj", r#"<PackageReference Include="B" Version="1" />"#, "B"),
            ("mix.exs", r#"[{:b, "~> 1.0"}, {:c, path: "../c"}]"#, "b"),
            ("Package.swift", r#".package(url: "https://x.test/b.git", from: "1.0.0")"#, "b"),
            ("pubspec.yaml", "name: a\ndependencies:\n  b: ^1.0.0\nflutter:\n  assets: []\n", "b"),
            ("Cargo.toml", "[dependencies", ""),
        ] {
            assert_eq!(listed(names(&file.into(), text)), expected, "{file}");
        }
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("dependencies.rs"), |text| {
            for file in [
                "package.json",
                "Cargo.toml",
                "pyproject.toml",
                "requirements.txt",
                "go.mod",
                "Gemfile",
                "pom.xml",
                "build.gradle",
            ] {
                names(&file.into(), text);
            }
        });
    }
}
