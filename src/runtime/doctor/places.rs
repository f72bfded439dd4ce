//! The other machines: whether each can be reached, and has helmroom, git, the agent programs and a sandbox.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Diagnosis, Health, confinement, programs, without_repeats};
use crate::config::{Config, RoleConfig, RunsOn, Sandbox};
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::runtime::places::{self, PlaceRequest, RemotePlace};
use crate::runtime::{agent, link, subprocess};
use crate::{git, printable};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TIMEOUT: Duration = Duration::from_mins(2);
/// The far side is not trusted, so no more of its output is read.
const LONGEST_ANSWER: u64 = 64 << 10;

/// Says what the runs in one place need of it.
#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    programs: Vec<ProgramNeed>,
    sandboxes: Vec<Sandbox>,
    keeps_files: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ProgramNeed {
    name: String,
    /// This is the role's own `PATH`, if it has one.
    search_path: Option<String>,
    install_hint: Option<String>,
}

/// Looks only at this machine, since reaching a place runs what the repository configures.
pub fn examine(config: &Config) -> Vec<Diagnosis> {
    let diagnosis = |runs_on: &RunsOn| {
        let found = places::find_program(runs_on)
            .map(|_| phrase!("`doctor --run` examines it", "`doctor --run` 可检查它"));
        Diagnosis::of(&runs_on.to_string(), found)
    };
    places_of(config).into_iter().map(diagnosis).collect()
}

fn places_of(config: &Config) -> Vec<&RunsOn> {
    let of_roles = config.runnable_roles().filter_map(|role| config.runs_on_of(role));
    without_repeats(config.runs_on().into_iter().chain(of_roles).collect())
}

/// Starts each place as a run would, and has helmroom there examine it. Also returns the places that were not
/// reached.
pub fn visit<'a>(project: &Project, config: &'a Config) -> (Vec<Diagnosis>, Vec<&'a RunsOn>) {
    let (mut found, mut unreached) = (Vec::new(), Vec::new());
    for runs_on in places_of(config) {
        found.extend(visit_place(project, runs_on, needs_of(config, runs_on)).unwrap_or_else(|error| {
            unreached.push(runs_on);
            vec![Diagnosis::of(&runs_on.to_string(), Err(error))]
        }));
    }
    (found, unreached)
}

fn needs_of(config: &Config, runs_on: &RunsOn) -> Needs {
    let roles: Vec<RoleConfig> =
        config.runnable_programs().filter(|role| config.runs_on_of(role) == Some(runs_on)).collect();
    let need = |role: &RoleConfig| {
        let program = role.program()?;
        let name =
            programs::first_in_line(&program).unwrap_or_else(|| agent::executable(&program).to_owned());
        // The project's own files come with the code, and a container's come with its image.
        let is_the_hosts = !programs::is_relative(&name) && config.sandbox_of_program(role).image.is_none();
        is_the_hosts.then(|| ProgramNeed {
            name,
            search_path: role.env.get("PATH").cloned(),
            install_hint: agent::install_hint(&program).map(str::to_owned),
        })
    };
    let sandboxes = roles.iter().map(|role| config.sandbox_of_program(role));
    Needs {
        programs: without_repeats(roles.iter().filter_map(need).collect()),
        sandboxes: without_repeats(sandboxes.chain([config.sandbox_of_checks()]).collect()),
        ..Needs::default()
    }
}

fn visit_place(project: &Project, runs_on: &RunsOn, needs: Needs) -> Result<Vec<Diagnosis>> {
    let usual = Sandbox::default();
    let sandbox = needs.sandboxes.iter().max_by_key(|sandbox| sandbox.memory).unwrap_or(&usual);
    let request = PlaceRequest { runs_on, label: "doctor", sandbox, time_limit: 3 * TIMEOUT };
    let place = RemotePlace::start_unless_queued(project, &request)?;
    let location = place.location();
    let install = phrase!(
        "Install this helmroom ({VERSION}) there, and name its path with `helmroom:` under `runs_on` if it is not on the PATH.",
        "请在那里安装与本机相同的 helmroom（{VERSION}）；若它不在 PATH 中，请用 `runs_on` 下的 `helmroom:` 指明路径。"
    );
    let version = ask(place.connect(&["--version"])?, "").map_err(|error| {
        // A shell that lacks the program names it.
        let is_reached = error.cause.english.lines().skip(1).any(|line| line.contains("helmroom"));
        error.hint(if is_reached {
            install.clone()
        } else {
            phrase!(
                "Check its name in `runs_on`. It has to be reached without a question.",
                "请检查 `runs_on` 中它的名字。连接它时不能有任何提问。"
            )
        })
    })?;
    let version = printable::headline(after_banner(&version, "helmroom "));
    if version != format!("helmroom {VERSION}") {
        let cause = phrase!(
            "it has {version}, and this is helmroom {VERSION}",
            "那里是 {version}，本机是 helmroom {VERSION}"
        );
        return Err(Error::failed(cause).hint(install));
    }
    let question = serde_json::to_string(&Needs { keeps_files: place.keeps_files(), ..needs })
        .about(Path::new(location))?;
    let answer = ask(place.connect(&["examine-place"])?, &question).map_err(|error| error.hint(install))?;
    let found: Vec<Diagnosis> =
        serde_json::from_str(after_banner(&answer, "[{")).about(Path::new(location))?;
    let as_text = |words: Phrase| Phrase::from_fn(|language| printable::lines(words.get(language)));
    let found = found.into_iter().map(|one| Diagnosis {
        subject: location.to_owned(),
        health: one.health,
        message: as_text(Phrase::from_fn(|language| {
            format!("{}: {}", one.subject, one.message.get(language))
        })),
        fix: one.fix.map(as_text),
    });
    Ok([Diagnosis::new(location, Health::Ok, Phrase::verbatim(version))].into_iter().chain(found).collect())
}

/// A host's start-up files may print lines, or half a line, before an answer that begins with `start`.
fn after_banner<'a>(output: &'a str, start: &str) -> &'a str {
    let last = output.trim().lines().next_back().unwrap_or_default();
    &last[last.find(start).unwrap_or_default()..]
}

/// Returns the program's output, or fails with the last of what it complained of.
fn ask(mut child: Child, question: &str) -> Result<String> {
    fn read(stream: Option<impl Read + Send + 'static>) -> std::sync::mpsc::Receiver<String> {
        let (sender, text) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            stream.map(|stream| {
                stream.take(LONGEST_ANSWER).read_to_end(&mut bytes).or_log("read from a place")
            });
            // Sending fails only if the reader has stopped waiting.
            sender.send(String::from_utf8_lossy(&bytes).into_owned())
        });
        text
    }
    let outputs = [read(child.stdout.take()), read(child.stderr.take())];
    // A program that takes no input has ended, and its status tells the rest.
    child.stdin.take().map(|mut stdin| stdin.write_all(question.as_bytes()).or_log("write to a place"));
    subprocess::wait_within(&mut child, TIMEOUT);
    // A proxy that `ssh` started may keep a pipe open, and then its text is given up.
    let [stdout, stderr] = outputs.map(|text| text.recv_timeout(Duration::from_secs(5)).unwrap_or_default());
    if child.wait().is_ok_and(|status| status.success()) {
        return Ok(stdout);
    }
    let said = super::rehearsal::last_lines(&stderr);
    Err(Error::failed(phrase!("helmroom does not answer there\n{said}", "那里的 helmroom 没有响应\n{said}")))
}

/// Examines this machine for a helmroom elsewhere.
pub fn examine_as_place(needs: &Needs) -> Vec<Diagnosis> {
    let git = Diagnosis::of("git", git::supported_version().map(Phrase::verbatim));
    let programs = needs.programs.iter().map(|need| {
        let found = programs::find(
            &need.name,
            need.search_path.as_deref(),
            need.install_hint.as_deref(),
            Path::new("/"),
        );
        Diagnosis::of(&need.name, found)
    });
    let sandboxes = needs.sandboxes.iter().flat_map(confinement::engine);
    let folder =
        link::far::try_folder(needs.keeps_files).map(|it| Phrase::verbatim(it.display().to_string()));
    without_repeats(
        [git, Diagnosis::of("folder", folder)].into_iter().chain(programs).chain(sandboxes).collect(),
    )
}
