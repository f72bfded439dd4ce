//! The sample project. Its history is played through the real operations, with the clock set back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::init::unbundle;
use crate::board::{RoleName, State, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::git::{Deadline, Repository};
use crate::language::Language;
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::question::Question;
use crate::runtime::preview::browser;
use crate::store::TourProgress;
use crate::write;

const HISTORY: &str = include_str!("../../assets/demo/history.txt");
const MAIN: &str = "main";
const PAGE: &str = "index.html";

/// `folder` must be new or empty. Without one, the sample goes into a new temporary folder.
pub fn create(folder: Option<&Path>, language: Language) -> Result<Project> {
    let folder = empty_folder(folder)?;
    let repository = Repository::create(&folder)?;
    // The sample has to work without a git identity, and to run none of the user's hooks or keys.
    let hooks = repository.git_dir.join("hooks").display().to_string();
    let settings = [
        ("user.name", "PM"),
        ("user.email", "pm@example.invalid"),
        ("commit.gpgSign", "false"),
        ("core.autocrlf", "false"),
        ("core.excludesFile", ""),
        ("core.hooksPath", &hooks),
    ];
    for (key, value) in settings {
        repository.git().args(["config", key, value]).bytes()?;
    }
    let (project, now) = (Project::open(&folder, None)?, Timestamp::now());
    for text in HISTORY.split("\n@ ").skip(1) {
        let step = Step::read(text, language, now).ok_or_else(|| unplayable(text))?;
        let mut acting = project.clone();
        acting.repository = repository.acting_as(step.role.as_str(), step.at);
        step.play(&acting, language)?;
    }
    project.store.save_tour(&TourProgress::default())?;
    Ok(project)
}

/// Returns the address of the sample's web page.
pub fn page_address(project: &Project) -> String {
    let path = project.repository.root.join(PAGE).display().to_string();
    // Browsers take any other character as it is.
    let escapes = [('%', "%25"), (' ', "%20"), ('#', "%23"), ('?', "%3F")];
    escapes
        .into_iter()
        .fold(format!("file://{path}"), |address, (sign, escape)| address.replace(sign, escape))
}

pub fn open_page(project: &Project) -> Result<()> {
    super::desktop::open(project.repository.root.join(PAGE), &page_address(project))
}

fn empty_folder(folder: Option<&Path>) -> Result<PathBuf> {
    let folder = match folder {
        Some(folder) => folder.to_owned(),
        None => {
            let parent = tempfile::Builder::new().prefix("helmroom-demo-").tempdir();
            parent.about(&std::env::temp_dir())?.keep().join("library")
        }
    };
    fs::create_dir_all(&folder).about(&folder)?;
    if folder.read_dir().about(&folder)?.next().is_none() {
        return Ok(folder);
    }
    let folder = folder.display();
    Err(Error::failed(phrase!("{folder} is not empty", "{folder} 不是空目录")).hint(phrase!(
        "Name a new folder, or open a sample that is there with `helmroom -C {folder}`.",
        "请指定一个新目录；若其中已有示例，可用 `helmroom -C {folder}` 打开。"
    )))
}

/// Returns the files of the sample's first commit, as one bundle.
fn first_files(language: Language) -> String {
    let screenshots = match browser::find() {
        Ok(_) => "screenshots: [/]",
        Err(_) => {
            "# With Chromium installed, `screenshots: [/]` pictures the page before and after each task."
        }
    };
    let parts = [
        language.pick(
            include_str!("../../assets/demo/start.en.txt"),
            include_str!("../../assets/demo/start.zh.txt"),
        ),
        &include_str!("../../assets/demo/start.txt")
            .replace("LANGUAGE", language.pick("en", "zh"))
            .replace("SCREENSHOTS", screenshots),
        include_str!("../../assets/demo/prepared.txt"),
        "==> agents/scripted.sh\n",
        include_str!("../../assets/demo/scripted.sh"),
        "==> agents/check.sh\n",
        include_str!("../../assets/demo/check.sh"),
    ];
    parts.concat()
}

fn unplayable(step: &str) -> Error {
    let step = step.lines().next().unwrap_or_default();
    Error::failed(phrase!("the sample has an unknown step: {step}", "示例中有无法识别的步骤：{step}"))
}

struct Step<'a> {
    at: Timestamp,
    role: RoleName,
    verb: &'a str,
    /// This names a task or a branch.
    object: &'a str,
    words: &'a str,
    files: String,
}

impl<'a> Step<'a> {
    fn read(text: &'a str, language: Language, now: Timestamp) -> Option<Self> {
        let (line, files) = text.split_once('\n').unwrap_or((text, ""));
        let mut parts = line.split(" | ");
        let mut head = parts.next()?.split(' ');
        let age: SignedDuration = head.next()?.parse().ok()?;
        Some(Self {
            at: now.checked_sub(age).ok()?,
            role: head.next()?.into(),
            verb: head.next()?,
            object: head.next().unwrap_or(MAIN),
            words: language.pick(parts.next().unwrap_or_default(), parts.next().unwrap_or_default()),
            files: format!("{files}\n"),
        })
    }

    fn play(&self, project: &Project, language: Language) -> Result<()> {
        let (caller, id, words) = (Some(&self.role), &TaskId::from(self.object), self.words);
        match self.verb {
            "start" => return self.commit_files(&project.repository, &first_files(language)),
            "commit" => return self.commit_on_branch(&project.repository),
            "log" => return self.write_log(project),
            "claim" => super::claim(project, caller, id),
            "submit" => super::submit(project, caller, id, Some(words), &[]),
            "ask" => super::ask(project, caller, id, None, &Question::read(&words.replace("\\n", "\n"))),
            "pass" => super::set(project, caller, id, State::InReview, Some(words), false),
            "approve" => super::approve(project, caller, id, None),
            "reject" => super::reject(project, caller, id, &super::Rejection::because(words.to_owned())),
            "block" => super::block(project, caller, id, words),
            "finish" => super::set(project, caller, id, State::Done, Some(words), false),
            unknown => Err(unplayable(unknown)),
        }?;
        write::commit_all_by(project, &Deadline::after(Duration::from_mins(1)))
    }

    fn commit_on_branch(&self, repository: &Repository) -> Result<()> {
        if self.object == MAIN {
            return self.commit_files(repository, &self.files);
        }
        let create = repository.resolve(self.object).is_none().then_some("--create");
        repository.git().args(["switch", "--quiet"]).args(create).args([self.object]).bytes()?;
        self.commit_files(repository, &self.files)?;
        repository.git().args(["switch", "--quiet", MAIN]).bytes().map(drop)
    }

    fn commit_files(&self, repository: &Repository, bundle: &str) -> Result<()> {
        for (file, text) in unbundle(bundle) {
            let path = repository.path(&file.into());
            path.parent().map_or(Ok(()), fs::create_dir_all).about(&path)?;
            match text.trim_end() {
                "" => fs::remove_file(&path),
                text => fs::write(&path, format!("{text}\n")),
            }
            .about(&path)?;
        }
        commit_all(repository, self.words)
    }

    fn write_log(&self, project: &Project) -> Result<()> {
        let log = project.read_unlocked()?.team.role(&self.role).and_then(|role| role.log.clone());
        let path = project.repository.path(&log.ok_or_else(|| unplayable(self.verb))?);
        let mut file = File::options().append(true).open(&path).about(&path)?;
        writeln!(file, "- {} {}", project.local_time(), self.words).about(&path)?;
        // The file's modification time tells how long a role has been quiet.
        self.at.try_into().map_or(Ok(()), |at| file.set_modified(at)).about(&path)?;
        commit_all(&project.repository, &format!("{}: {}", self.role, self.words))
    }
}

fn commit_all(repository: &Repository, subject: &str) -> Result<()> {
    repository.git().args(["add", "--all"]).bytes()?;
    repository
        .git()
        .args(["-c", "maintenance.auto=false", "commit", "--quiet", "-m", subject])
        .bytes()
        .map(drop)
}
