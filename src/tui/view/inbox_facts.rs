//! What the PM needs to know to decide on the inbox's selected entry.

use crate::rules::running::without_pointer_to_details;
use crate::runtime::failure;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::text::{self, line, span};
use super::{card, detail, pull_request, theme};
use crate::board::{EntryKind, Task, TaskId};
use crate::phrase::{listed, plural, say};
use crate::rules::attention::Need;
use crate::rules::question::{self, Question};
use crate::rules::verification::is_verdict;
use crate::store::journal::Usage;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::Query;
use crate::tui::state::inbox::InboxRow;

/// In a lower pane, the title is cut and the asker left out, so that a question's options stay in sight.
const MIN_HEIGHT_FOR_ALL: u16 = 12;

type Lines = Vec<Line<'static>>;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, row: &InboxRow) {
    let (need, language) = (&row.item.need, app.language);
    let task = app.task().filter(|_| row.tasks.len() == 1);
    let width = usize::from(area.width.saturating_sub(4));
    let is_low = area.height < MIN_HEIGHT_FOR_ALL;
    let name = task.map(|task| card::name(task, theme::STRONG, &Query::default()));
    let (title, mut lines) = match (name, task) {
        (Some(name), Some(task)) if text::width(&name) > width && !is_low => (
            line(task.id.as_str(), theme::STRONG),
            text::wrap_to(&line(&task.title, theme::STRONG), width, 2),
        ),
        _ if let Need::RoleQuestion(question) = need => {
            (line(say!(language, "{} asks", "{} 的提问", question.role), theme::STRONG), Vec::new())
        }
        _ if let Need::Waiting { role, .. } = need => {
            (line(say!(language, "{role} waits", "{role} 在等你"), theme::STRONG), Vec::new())
        }
        (name, _) => (name.unwrap_or_else(|| line(need.word(language), theme::STRONG)), Vec::new()),
    };
    let inside = inset(canvas.frame(area, title, theme::MUTED));
    let mut sections = match (need, task) {
        (Need::Decision { .. }, Some(task)) => review(app, task, width),
        (Need::Question { by, entry, .. }, Some(task)) => {
            let asker = by
                .as_ref()
                .filter(|_| !is_low)
                .map(|by| line(say!(language, "{by} asks:", "{by} 问："), theme::MUTED));
            let question = Question::read(&entry.text);
            let text = asker.into_iter().chain(paragraphs(&question.text, theme::PLAIN, width)).collect();
            let due = row.item.default_at.map(|at| question::default_due(at, app.now)).unwrap_or_default();
            let options =
                [options(app, &question, width), paragraphs(due.get(language), theme::NEEDS_YOU, width)];
            vec![text, options.concat(), grant(app, task, width)]
        }
        (Need::RoleQuestion(asked), _) => {
            let question = Question::read(&asked.text);
            let current = app.snapshot.current_task(&asked.role);
            let current = current.map(|task| card::name(task, theme::MUTED, &Query::default()));
            vec![
                paragraphs(&question.text, theme::PLAIN, width),
                options(app, &question, width),
                current.into_iter().chain([line(asked.file.as_str(), theme::MUTED)]).collect(),
            ]
        }
        (Need::Waiting { role, lines, .. }, _) if !lines.is_empty() => {
            if let Some(terminal) = app.snapshot.terminal(role) {
                canvas.bottom_label(area, super::screen::label(terminal, language), true);
            }
            let mut rows = paragraphs(&lines.join("\n"), theme::PLAIN, width);
            vec![rows.split_off(rows.len().saturating_sub(inside.height.into()))]
        }
        (Need::Escalation { why, .. }, Some(task)) => {
            if lines.len() + grant(app, task, width).len() <= inside.height.into() {
                canvas.layout.shown_grant =
                    app.grant_sentence(task).map(|sentence| (task.id.clone(), sentence));
            }
            // The error's first line is in the escalation already.
            let error =
                failure::last_error(app.panes.activity.runs_on(&task.id)).map(|error| error.get(language));
            let report = error
                .unwrap_or_default()
                .lines()
                .skip(1)
                .flat_map(|words| text::wrap_code(&line(words, theme::MUTED), width));
            vec![
                grant(app, task, width),
                paragraphs(&without_pointer_to_details(why, &task.id), theme::PLAIN, width),
                report.collect(),
            ]
        }
        (Need::Merge { .. }, Some(task)) => {
            [vec![merge_wait(app, &task.id, width)], review(app, task, width)].concat()
        }
        (Need::PullRequest { .. }, Some(task)) => app
            .snapshot
            .pull_request(task)
            .map(|view| pull_request::lines(app, view, width))
            .into_iter()
            .collect(),
        (Need::Merge { .. }, None) => {
            let tasks = row.tasks.iter().filter_map(|id| app.snapshot.board.task(id.as_str()));
            let name = |task| vec![card::name(task, theme::PLAIN, &Query::default())];
            vec![tasks.flat_map(|task| [name(task), merge_wait(app, &task.id, width)].concat()).collect()]
        }
        _ => vec![
            paragraphs(need.describe().get(language), theme::PLAIN, width),
            paragraphs(&app.details_of(need).join("\n"), theme::NEEDS_YOU, width),
        ],
    };
    sections.extend(task.map(|task| dependants(app, task, width)));
    sections.retain(|section| !section.is_empty());
    let has_room = lines.len() + sections.iter().map(|section| section.len() + 1).sum::<usize>()
        <= usize::from(inside.height) + 1;
    lines.extend(sections.join(if has_room { vec![Line::default()] } else { Vec::new() }.as_slice()));
    canvas.put_all(inside, &lines);
    if lines.len() > inside.height.into() {
        let key = app.keymap.label(if task.is_some() { Action::Detail } else { Action::Open });
        canvas.bottom_label(
            area,
            line(say!(language, "{key} for all", "按 {key} 看全部"), theme::MUTED),
            true,
        );
    }
}

fn paragraphs(words: &str, style: Style, width: usize) -> Lines {
    words.lines().flat_map(|words| text::wrap(&line(words, style), width)).collect()
}

fn review(app: &App, task: &Task, width: usize) -> Vec<Lines> {
    let language = app.language;
    let mut facts = match app.work_facts.of(&task.id) {
        None => vec![line(language.pick("Reading the work…", "正在读取改动…"), theme::MUTED)],
        Some(Err(error)) => detail::warnings(app, [error.cause.clone()].into_iter(), width),
        Some(Ok(facts)) => {
            let others = detail::warnings(app, facts.other_warnings.iter().cloned(), width);
            [others, super::evidence::lines(&facts.evidence, language, width)].concat()
        }
    };
    facts.extend(super::verification::outcome(&crate::rules::verification::verdicts(task), language, width));
    let size =
        app.work_facts.of(&task.id).and_then(|facts| facts.as_ref().ok()).map(|facts| match facts.files {
            0 => say!(language, "no change", "没有改动"),
            files => say!(
                language,
                "+{} −{} in {files} file{}",
                "+{} −{}，{files} 个文件{:.0}",
                facts.added,
                facts.removed,
                plural(files)
            ),
        });
    let cost = Usage::of(app.panes.activity.runs_on(&task.id)).map(|usage| usage.label());
    let parts = [task.owner.as_ref().map(|owner| format!("@{owner}")), size, cost].into_iter().flatten();
    facts.extend(text::wrap(&text::join_with_dots(parts.map(|part| span(part, theme::MUTED))), width));
    facts.extend(pull_request::mark(app, task).map(Line::from));
    let preview = app.preview_status(&task.id).map(|status| status.describe().get(language).to_owned());
    facts.extend(paragraphs(&preview.unwrap_or_default(), theme::GOOD, width));
    let since = task.history.iter().rposition(|entry| entry.kind == EntryKind::Submission);
    let entries =
        task.history[since.unwrap_or(task.history.len())..].iter().filter(|entry| !is_verdict(entry));
    let earlier =
        app.snapshot.open_questions(task).filter(|question| !entries.clone().any(|entry| entry == *question));
    let entries = earlier.chain(entries.clone()).flat_map(|entry| detail::entry(app, entry, width, false));
    vec![facts, entries.collect()]
}

fn options(app: &App, question: &Question, width: usize) -> Lines {
    let option = |(nth, choice): (usize, &String)| {
        let key = Action::OPTIONS.get(nth).map_or_else(|| "·".to_owned(), |key| app.keymap.label(*key));
        let key = span(format!("{key} "), theme::FOCUS.patch(theme::STRONG));
        text::hanging(key, &line(app.option_label(question, choice), theme::STRONG), width)
    };
    question.choices().into_iter().enumerate().flat_map(option).collect()
}

fn grant(app: &App, task: &Task, width: usize) -> Lines {
    paragraphs(&app.grant_sentence(task).unwrap_or_default(), theme::NEEDS_YOU, width)
}

/// Returns what the supervisor says that an approved task's merge waits for.
fn merge_wait(app: &App, id: &TaskId, width: usize) -> Lines {
    paragraphs(app.supervisor_wait(id).unwrap_or_default().get(app.language), theme::NEEDS_YOU, width)
}

fn dependants(app: &App, task: &Task, width: usize) -> Lines {
    let waiting = app.snapshot.board.tasks.iter().filter(|other| other.depends_on.contains(&task.id));
    let waiting = listed(waiting.filter(|other| !other.state.is_closed()).map(|other| &other.id));
    let words = (!waiting.is_empty()).then(|| say!(app.language, "Needed by {waiting}", "{waiting} 在等它"));
    paragraphs(&words.unwrap_or_default(), theme::MUTED, width)
}
