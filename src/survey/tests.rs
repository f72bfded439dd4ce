use super::*;
use crate::git::Repository;
use crate::project::Project;

fn survey(files: &[(&str, &str)]) -> Survey {
    let folder = tempfile::tempdir().unwrap();
    Repository::create(folder.path()).unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    Survey::of(&ProjectFiles::of(&Project::open(folder.path(), None).unwrap()).unwrap())
}

fn commands(files: &[(&str, &str)]) -> [String; 3] {
    let survey = survey(files);
    CommandKey::ALL.map(|key| survey.command(key).unwrap_or_default().to_owned())
}

fn roles(files: &[(&str, &str)]) -> Vec<String> {
    survey(files).roles.iter().map(|(name, owns)| format!("{name}: {}", owns.join(" "))).collect()
}

const VITE: &str = r#"{"scripts": {"dev": "vite", "build": "vite build", "test": "vitest"}}"#;

#[test]
fn each_package_manager_is_known_by_its_lock_file() {
    let with = |lock, text| commands(&[("package.json", VITE), (lock, text)]);
    assert_eq!(with("package-lock.json", ""), ["npm ci", "npm test", "npm run dev -- --port $PORT"]);
    assert_eq!(with("README.md", "")[0], "npm install --no-package-lock");
    assert_eq!(
        with("pnpm-lock.yaml", ""),
        ["pnpm install --frozen-lockfile", "pnpm test", "pnpm run dev --port $PORT"]
    );
    assert_eq!(with("yarn.lock", "# yarn lockfile v1")[0], "yarn install --frozen-lockfile");
    assert_eq!(with("yarn.lock", "__metadata:\n")[0], "yarn install --immutable");
    assert_eq!(with("bun.lock", "")[..2], ["bun install --frozen-lockfile", "bun run test"]);
}

#[test]
fn a_check_is_proposed_only_if_it_can_pass_and_end() {
    let check = |scripts: &str| {
        commands(&[("package.json", &format!("\u{feff}{{\"scripts\": {{{scripts}}}}}"))])[1].clone()
    };
    assert_eq!(check(r#""test": "echo \"Error: no test specified\" && exit 1""#), "");
    assert_eq!(check(r#""lint": "eslint", "build": "next build""#), "npm run build");
    assert_eq!(check(r#""test": "react-scripts test""#), "CI=true npm test");
    assert_eq!(check(r#""test": "playwright test", "build": "vite build""#), "npm run build");
    assert_eq!(check("broken"), "");
    assert!(commands(&[("pyproject.toml", "[project]"), ("uv.lock", "")])[1].contains("compileall"));
}

#[test]
fn python_projects_get_an_environment_in_the_worktree() {
    let test = ("tests/test_a.py", "");
    assert_eq!(
        commands(&[("pyproject.toml", "dev = ['pytest']"), ("uv.lock", ""), test, ("main.py", "")]),
        ["uv sync", "uv run python -m pytest", "uv run python main.py"]
    );
    assert_eq!(
        commands(&[("pyproject.toml", "[tool.poetry]\npytest = '*'"), test])[..2],
        ["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run python -m pytest"]
    );
    assert_eq!(
        commands(&[("requirements.txt", "Django"), ("manage.py", "")]),
        [
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
            ".venv/bin/python manage.py test",
            ".venv/bin/python manage.py runserver $PORT"
        ]
    );
}

#[test]
fn compiled_projects_use_their_own_wrapper_and_make_fills_the_gaps() {
    assert_eq!(
        commands(&[("Cargo.toml", "[package]"), ("src/main.rs", "")]),
        ["cargo fetch", "cargo test", "cargo run"]
    );
    assert_eq!(
        commands(&[("go.mod", ""), ("cmd/shop/main.go", "")]),
        ["go mod download", "go test ./...", "go run ./cmd/shop"]
    );
    assert_eq!(commands(&[("pom.xml", ""), ("mvnw", ""), ("build.gradle", "")])[1], "./mvnw -B test");
    assert_eq!(
        commands(&[("settings.gradle", ""), ("gradlew", ""), ("app/build.gradle", "mainClass = 'A'")])[1..],
        ["./gradlew --no-daemon test", "./gradlew --no-daemon run"]
    );
    assert_eq!(commands(&[("Makefile", "test := 1\ninstall:\n\tcp a /b\n"), ("a.c", "")]), ["", "make", ""]);
    assert_eq!(
        commands(&[("go.mod", ""), ("Makefile", "test:\n\tx\nserve: all\n\ty\n")])[1..],
        ["go test ./...", "make serve"]
    );
}

#[test]
fn a_small_project_has_one_role_whatever_lies_around_it() {
    let files = [
        ("package.json", VITE),
        ("client/a.js", ""),
        ("server/b.js", ""),
        ("node_modules/a/package.json", "{}"),
        ("node_modules/b/package.json", "{}"),
        ("examples/one/package.json", "{}"),
        ("examples/two/package.json", "{}"),
    ];
    assert_eq!(roles(&files), ["dev: "]);
    assert!(!survey(&[("README.md", ""), (".github/check.sh", "")]).has_code);
}

#[test]
fn the_packages_of_a_workspace_get_a_role_each_and_share_the_lock_file() {
    let files = [
        ("package.json", r#"{"workspaces": ["apps/*"]}"#),
        ("package-lock.json", ""),
        ("apps/web/package.json", VITE),
        ("apps/verifier/package.json", "{}"),
    ];
    assert_eq!(
        roles(&files),
        [
            "apps-verifier: apps/verifier/ package-lock.json",
            "web: apps/web/ package-lock.json",
            "dev: * package-lock.json"
        ]
    );
    assert_eq!(
        commands(&files),
        ["npm ci", "(cd apps/web && npm test)", "(cd apps/web && npm run dev -- --port $PORT)"]
    );
}

#[test]
fn separate_projects_are_each_built_in_their_own_folder() {
    let files = [("back end/go.mod", ""), ("back end/main.go", ""), ("前端/package.json", VITE)];
    assert_eq!(roles(&files), ["back-end: back end/", "前端: 前端/", "dev: "]);
    let [_, check, preview] = commands(&files);
    assert_eq!(check, "(cd 'back end' && go test ./...) && (cd '前端' && npm test)");
    assert!(preview.contains("npm run dev"));
}

#[test]
fn a_large_project_is_split_at_its_one_package_or_else_at_folders_with_the_usual_names() {
    let names: Vec<String> = (0..SMALL_PROJECT).map(|nth| format!("server/{nth}.go")).collect();
    let with =
        |file| roles(&names.iter().map(|name| (name.as_str(), "")).chain([(file, "")]).collect::<Vec<_>>());
    assert_eq!(with("web/package.json"), ["web: web/", "dev: "]);
    assert_eq!(with("client/a.js"), ["client: client/", "server: server/", "dev: "]);
    assert_eq!(with("cmd/main.go"), ["dev: "]);
}
