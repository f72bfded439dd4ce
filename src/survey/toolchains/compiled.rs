//! Cargo, Go, Maven, Gradle and Make.

use super::{Folder, Toolchain};

fn toolchain(name: &'static str, setup: Option<&str>, check: &str, is_workspace: bool) -> Toolchain {
    let (setup, check) = (setup.map(str::to_owned), Some(check.to_owned()));
    Toolchain { name, family: name, setup, check, is_workspace, ..Toolchain::default() }
}

pub(super) fn cargo(folder: &Folder) -> Option<Toolchain> {
    let is_workspace = folder.text("Cargo.toml")?.contains("[workspace");
    let check = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    let preview = folder.has("src/main.rs").then(|| "cargo run".to_owned());
    Some(Toolchain { preview, ..toolchain("Cargo", Some("cargo fetch"), check, is_workspace) })
}

pub(super) fn go(folder: &Folder) -> Option<Toolchain> {
    folder.first_of(&["go.mod"])?;
    let commands = folder.files.folders_in(&folder.path.join("cmd"));
    let preview = match &commands[..] {
        _ if folder.has("main.go") => Some("go run .".to_owned()),
        [only] => shlex::try_quote(only.file_name()).ok().map(|name| format!("go run ./cmd/{name}")),
        _ => None,
    };
    Some(Toolchain { preview, ..toolchain("Go", Some("go mod download"), "go test ./...", false) })
}

pub(super) fn maven(folder: &Folder) -> Option<Toolchain> {
    let project = folder.text("pom.xml")?;
    let program = if folder.has("mvnw") { "./mvnw" } else { "mvn" };
    let preview = project
        .contains("spring-boot-maven-plugin")
        .then(|| format!("SERVER_PORT=$PORT {program} spring-boot:run"));
    let (setup, check) = (format!("{program} -B -DskipTests package"), format!("{program} -B test"));
    Some(Toolchain { preview, ..toolchain("Maven", Some(&setup), &check, project.contains("<modules>")) })
}

pub(super) fn gradle(folder: &Folder) -> Option<Toolchain> {
    const BUILDS: [&str; 2] = ["build.gradle.kts", "build.gradle"];
    // A project that can be built either way needs to be built only once.
    if folder.has("pom.xml") {
        return None;
    }
    let settings = folder.first_of(&["settings.gradle.kts", "settings.gradle"]);
    let build = folder.text(folder.first_of(&BUILDS).or(settings)?)?;
    // A module has no settings of its own, and is built from the root.
    if settings.is_none() && !folder.path.is_root() && gradle(&folder.root()).is_some() {
        return Some(Toolchain { name: "Gradle", family: "Gradle", ..Toolchain::default() });
    }
    // A daemon would be ended with the command that started it.
    let program = if folder.has("gradlew") { "./gradlew --no-daemon" } else { "gradle --no-daemon" };
    let builds = BUILDS.iter().filter_map(|name| folder.text(&format!("app/{name}")));
    let build = builds.fold(build.to_string(), |all, text| all + &text);
    let preview = if build.contains("org.springframework.boot") {
        Some(format!("SERVER_PORT=$PORT {program} bootRun"))
    } else {
        build.contains("mainClass").then(|| format!("{program} run"))
    };
    let (setup, check) = (format!("{program} assemble"), format!("{program} test"));
    Some(Toolchain { preview, ..toolchain("Gradle", Some(&setup), &check, true) })
}

/// `make install` is never proposed, since it usually writes outside the project.
pub(super) fn make(folder: &Folder, is_alone: bool) -> Option<Toolchain> {
    let text = folder.text(folder.first_of(&["GNUmakefile", "makefile", "Makefile"])?)?;
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let targets: Vec<&str> = rules
        .filter(|(_, rest)| !rest.starts_with('='))
        .flat_map(|(names, _)| names.split_whitespace())
        .collect();
    let first =
        |names: &[&str]| names.iter().find(|name| targets.contains(name)).map(|name| format!("make {name}"));
    Some(Toolchain {
        name: "Make",
        family: "Make",
        setup: first(&["setup", "deps", "bootstrap"]),
        check: first(&["test", "check"]).or(is_alone.then(|| "make".to_owned())),
        preview: first(&["dev", "serve", "run"]),
        ..Toolchain::default()
    })
}
