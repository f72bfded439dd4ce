//! Reads roles, each from a card beside the board or from a section of `profile.md`.

use std::sync::Arc;

use super::rights::ParsedRole;
use super::{Location, Sources, listing, markdown_stem};
use crate::board::markdown::Span;
use crate::board::markdown::inline::{before_brackets, plain};
use crate::board::markdown::line_end::bare_lines;
use crate::board::markdown::outline::Outline;
use crate::board::page::Page;
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Group, has_chinese, is_letter, normalise};
use crate::board::{Place, Problem, ProblemKind, RepoPath, Role, RoleName, Stop, Tree, flag, stop};

const MOST_CARDS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct TeamFiles {
    pub roles: Vec<Role>,
    /// Each role's entry is the lines of its card.
    pub card_lines: Vec<Span>,
    pub stops: Vec<Stop>,
    /// Every Markdown file in these folders is the board's own.
    pub folders: Vec<RepoPath>,
    pub pm_folders: Vec<RepoPath>,
    pub overview: Vec<RepoPath>,
    pub problems: Vec<Problem>,
}

pub fn is_profile(file: &RepoPath) -> bool {
    markdown_stem(file.file_name()).is_some_and(|stem| Group::ProfileFile.has(stem))
}

impl TeamFiles {
    pub fn read(tree: &dyn Tree, location: &Location, pages: &[Arc<Page>], sources: &mut Sources) -> Self {
        let mut team = Self::default();
        let beside = location.parent();
        let (folders, files) = listing(tree, &beside);
        let readme = |files: &[RepoPath]| {
            files.iter().find(|file| file.file_name().eq_ignore_ascii_case("readme.md")).cloned()
        };
        if let Some(profile) = files.iter().find(|file| is_profile(file)) {
            let logs = folders.iter().find(|folder| Group::LogFolder.has(folder.file_name()));
            team.read_profiles(tree, profile, logs.cloned().unwrap_or_else(|| beside.join("log")), sources);
        }
        let is_team_folder = Group::TeamFolder.has(beside.file_name());
        if !beside.is_root() && !location.is_folder() && sources.card_folder.as_ref() != Some(&beside) {
            let is_other = |file: &RepoPath| {
                let stem = markdown_stem(file.file_name()).unwrap_or_default();
                *file == location.path
                    || is_profile(file)
                    || stem.starts_with('_')
                    || file.file_name() == stop::FILE_NAME
                    || Group::NotATask.has(stem) && !(is_team_folder && stem.eq_ignore_ascii_case("claude"))
            };
            for file in files.iter().filter(|file| !is_other(file)).take(MOST_CARDS) {
                let text = if is_team_folder {
                    sources.read_text(tree, file)
                } else {
                    // Outside a team's folder, an unreadable file is most likely no card, and so no
                    // problem.
                    tree.read(file).ok().flatten()
                };
                if let Some(text) =
                    text.filter(|text| team.read_card(file, text, is_team_folder, pages, sources.lexicon()))
                {
                    sources.texts.insert(file.clone(), text);
                }
            }
        }
        if is_team_folder {
            team.folders.push(beside.clone());
            let progress = listing(tree, &beside.parent()).0.into_iter().chain(folders);
            team.pm_folders =
                progress.filter(|folder| Group::ProgressFolder.has(folder.file_name())).collect();
        }
        if !team.roles.is_empty() {
            let reports = team.pm_folders.iter().filter_map(|folder| readme(&listing(tree, folder).1));
            team.overview = reports.chain(readme(&files)).collect();
            let said = readme(&files).and_then(|file| tree.read(&file).ok().flatten());
            for text in said.iter().chain(pages.first().map(|page| &page.text)) {
                team.pm_folders.extend(pm_folders_named_in(text));
            }
            team.pm_folders.sort();
            team.pm_folders.dedup();
        }
        team
    }

    fn read_profiles(&mut self, tree: &dyn Tree, file: &RepoPath, logs: RepoPath, sources: &mut Sources) {
        let Some(text) = sources.read_text(tree, file) else { return };
        let outline = Outline::of(&text);
        for (at, line) in
            outline.lines.iter().enumerate().filter(|(_, line)| line.level().is_some()).take(MOST_CARDS)
        {
            let lines = at..outline.next_heading(at);
            let heading = plain(before_brackets(line.content));
            let name = heading
                .split([':', '：', ' '])
                .rfind(|word| word.contains(is_letter) && word.is_ascii())
                .filter(|_| !heading.is_ascii());
            let name =
                RoleName::from(name.unwrap_or(heading.split([':', '—']).next().unwrap_or_default().trim()));
            if let Some(parsed) = ParsedRole::in_lines(&outline, lines.clone(), sources.lexicon()) {
                let log = Some(logs.join(&format!("{name}.md").replace(['/', '\\'], "-")));
                self.add(&outline, file, lines, parsed, (name, log));
            }
        }
        if !self.roles.is_empty() {
            sources.texts.insert(file.clone(), text.clone());
            sources.folders.push(logs.clone());
            self.folders.push(logs);
        }
    }

    /// Adds the role if the file is a role's card, and returns whether it is. Outside a team's own
    /// folder, only a stop flag makes it one.
    fn read_card(
        &mut self,
        file: &RepoPath,
        text: &str,
        is_team_folder: bool,
        pages: &[Arc<Page>],
        lexicon: &Lexicon,
    ) -> bool {
        if !is_team_folder && !text.contains(flag::ROLE_LABEL) {
            return false;
        }
        let outline = Outline::of(text);
        let lines = 0..outline.lines.len();
        let top = 0..outline
            .next_heading(outline.lines.iter().position(|line| line.level().is_some()).unwrap_or(0));
        let has_flag = !flag::find(&outline, flag::ROLE_LABEL, top, 0).is_empty();
        let role = ParsedRole::in_lines(&outline, lines.clone(), lexicon);
        if !(has_flag || is_team_folder && role.is_some()) {
            return false;
        }
        let title = outline.lines.iter().find(|line| line.level().is_some()).map_or("", |line| line.content);
        let name = card_name(markdown_stem(file.file_name()).unwrap_or_default(), title, pages);
        self.add(&outline, file, lines, role.unwrap_or_default(), (name, Some(file.clone())));
        true
    }

    fn add(
        &mut self,
        outline: &Outline,
        file: &RepoPath,
        lines: Span,
        parsed: ParsedRole,
        (name, log): (RoleName, Option<RepoPath>),
    ) {
        let role = Role { name, log, ..parsed.role };
        self.problems.extend(parsed.unclear.into_iter().map(|(at, label)| Problem {
            kind: ProblemKind::UnclearRights { role: role.name.clone(), label },
            place: Place { file: file.clone(), line: at + 1 },
            task: None,
        }));
        let flags = flag::find(outline, flag::ROLE_LABEL, lines.clone(), usize::MAX);
        self.stops
            .extend(flags.iter().filter(|flag| flag.is_set()).map(|flag| flag.stop(file, Some(&role.name))));
        let card = Some(Place { file: file.clone(), line: lines.start + 1 });
        self.roles.push(Role {
            card,
            description: outline.text[outline.bytes(lines.clone())].to_owned(),
            ..role
        });
        self.card_lines.push(lines);
    }
}

/// `前端-Claude1.md` is the card of Claude1, and `code-reviewer.md` that of code-reviewer.
fn card_name(stem: &str, title: &str, pages: &[Arc<Page>]) -> RoleName {
    let owner = |name: &str| {
        let mut owners =
            pages.iter().flat_map(|page| &page.cards).filter_map(|card| card.task.owner.as_ref());
        owners.find(|owner| owner.is(&name.into())).cloned()
    };
    let parts = stem.split_once(['-', '_', ' ']);
    let last = parts.map_or(stem, |(_, last)| last);
    let in_title = |name: &str| {
        title
            .split([' ', ':', '：', '(', ')', '（', '）'])
            .find(|word| word.eq_ignore_ascii_case(name))
            .map(RoleName::from)
    };
    let after_duty = parts.filter(|(duty, _)| has_chinese(duty)).map(|(_, name)| name.into());
    owner(stem).or_else(|| owner(last)).or(after_duty).or_else(|| in_title(stem)).unwrap_or_else(|| {
        match in_title(last) {
            Some(name) if name.as_str().starts_with(|first: char| first.is_uppercase()) => name,
            _ => stem.into(),
        }
    })
}

/// Finds the folders named in sentences such as "Only the PM writes `progress/`."
fn pm_folders_named_in(text: &str) -> Vec<RepoPath> {
    let sentences = bare_lines(text)
        .filter(|line| line.contains("/`"))
        .flat_map(|line| line.split(['。', '；', ';']).flat_map(|part| part.split(". ")));
    let about_the_pm = sentences.filter(|sentence| Group::PmOnly.occurs_in(&normalise(sentence)));
    let quoted = about_the_pm.flat_map(|sentence| sentence.split('`').skip(1).step_by(2));
    quoted
        .filter_map(|path| path.trim_start_matches("./").strip_suffix('/'))
        .filter(|path| path.split('/').all(|part| !["", ".."].contains(&part)))
        .map(RepoPath::from)
        .collect()
}
