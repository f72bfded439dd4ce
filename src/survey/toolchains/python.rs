//! uv, Poetry and pip.

use super::{Folder, Toolchain};

const REQUIREMENTS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];

pub(super) fn find(folder: &Folder) -> Option<Toolchain> {
    folder.first_of(&["pyproject.toml", "requirements.txt", "setup.py", "manage.py"])?;
    let project = folder.text("pyproject.toml").unwrap_or_default();
    let requirements = REQUIREMENTS.iter().filter_map(|name| folder.text(name));
    let declared = requirements.fold(project.to_string(), |all, text| all + &text).to_lowercase();
    let is_test =
        |name: &str| name.ends_with(".py") && (name.starts_with("test_") || name.ends_with("_test.py"));
    let has_tests = folder.files.within(folder.path).any(|file| is_test(file.file_name()));
    let is_django = folder.has("manage.py");
    let lacks_pytest = has_tests && !is_django && !declared.contains("pytest");
    // `uv init` leaves a `.python-version`, and no lock file until the first `uv sync`.
    let is_uv = folder.has("uv.lock")
        || project.contains("[tool.uv")
        || project.contains("uv_build")
        || folder.has(".python-version")
            && project.contains("[project]")
            && !project.contains("[build-system]");
    let (name, setup, python) = if folder.has("poetry.lock") || project.contains("poetry") && !is_uv {
        // An environment in the home folder would be gone by the time the check runs.
        let more = if lacks_pytest { " && poetry run pip install pytest" } else { "" };
        ("Poetry", format!("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{more}"), "poetry run python")
    } else if is_uv {
        let python = if lacks_pytest { "uv run --with pytest python" } else { "uv run python" };
        ("uv", "uv sync".to_owned(), python)
    } else {
        ("pip", pip_setup(folder, &project, has_tests && !is_django), ".venv/bin/python")
    };
    let check = if has_tests && (!is_django || declared.contains("pytest")) {
        "-m pytest"
    } else if is_django {
        "manage.py test"
    } else {
        // pytest fails where it finds no test, so a project with none is only compiled.
        "-m compileall -q -x '/[.]' ."
    };
    let preview = match folder.first_of(&["manage.py", "app.py", "main.py"]) {
        Some("manage.py") => Some("manage.py runserver $PORT".to_owned()),
        Some(file) if declared.contains("fastapi") => {
            Some(format!("-m uvicorn {}:app --port $PORT", file.trim_end_matches(".py")))
        }
        Some(file) if declared.contains("flask") => Some(format!("-m flask --app {file} run --port $PORT")),
        file => file.map(str::to_owned),
    };
    Some(Toolchain {
        name,
        family: "python",
        setup: Some(setup),
        check: Some(format!("{python} {check}")),
        preview: preview.map(|arguments| format!("{python} {arguments}")),
        is_workspace: project.contains("[tool.uv.workspace]"),
        ..Toolchain::default()
    })
}

fn pip_setup(folder: &Folder, project: &str, needs_pytest: bool) -> String {
    let lists = REQUIREMENTS.iter().filter(|name| folder.has(name)).map(|name| format!("-r {name}"));
    let is_package = folder.has("setup.py") || project.contains("[project]");
    let wanted: Vec<String> = lists
        .chain(is_package.then(|| "-e .".to_owned()))
        .chain(needs_pytest.then(|| "pytest".to_owned()))
        .collect();
    match wanted.join(" ") {
        wanted if wanted.is_empty() => "python3 -m venv .venv".to_owned(),
        wanted => format!("python3 -m venv .venv && .venv/bin/pip install {wanted}"),
    }
}
