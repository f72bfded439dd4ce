//! What opens over a view: a menu, a text field, a failure.

use crate::ops::RuleScope;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use ratatui_textarea::TextArea;

use super::canvas::{Canvas, cursor_mark, inset, row, to_u16};
use super::text::{self, line, span};
use super::theme;
use crate::board::TaskId;
use crate::language::Language;
use crate::phrase::{plural, say};
use crate::tui::app::{App, Dialog, Notice};
use crate::tui::state::field::{Field, Purpose};
use crate::tui::state::layout::{ClickTarget, ScrollRegion};
use crate::tui::state::menu::{Menu, MenuItem};

const FIELD_ROWS: usize = 3;
/// In a narrower window a menu takes the whole width, since only scraps of the view would show beside it.
const MIN_WIDTH_FOR_MARGINS: u16 = 60;

pub fn menu(canvas: &mut Canvas, body: Rect, menu: &Menu, language: Language) {
    let width_of = |words: &str| text::width(&words.into());
    let items = menu.all().iter().map(|item| width_of(&item.label) + width_of(&item.hint) + 3);
    let widest = items
        .chain(menu.body.iter().map(|words| width_of(words)))
        .chain([width_of(&menu.title).min(60), 32])
        .max();
    let wanted = to_u16(widest.unwrap_or_default() + 4);
    let width = if body.width < MIN_WIDTH_FOR_MARGINS { body.width } else { wanted.min(body.width) };
    let inner = usize::from(width.saturating_sub(4));
    let mut head: Vec<Line> =
        menu.body.iter().flat_map(|words| text::wrap(&words.as_str().into(), inner)).collect();
    head.push(match menu.typed.as_deref() {
        Some("") => {
            [span("› ", theme::FOCUS), span(language.pick("type to narrow", "输入以筛选"), theme::MUTED)]
                .into_iter()
                .collect()
        }
        Some(typed) => [span("› ", theme::FOCUS), span(typed, theme::PLAIN)].into_iter().collect(),
        None => Line::default(),
    });
    let sections = menu.all().chunk_by(|one, next| one.section == next.section);
    let rows = menu.all().len() + sections.filter(|items| items[0].section.is_some()).count();
    let area = body.centered(Constraint::Length(width), Constraint::Length(to_u16(head.len() + rows + 2)));
    let inside = canvas.popup(area, line(&menu.title, theme::STRONG), theme::FOCUS);
    let room = usize::from(inside.height).saturating_sub(menu.all().len().min(2));
    if room > 1 && head.len() > room + 1 {
        let pages: Vec<&[Line]> = head[..head.len() - 1].chunks(room - 1).collect();
        let (nth, count) = (menu.page % pages.len(), pages.len());
        let more = say!(language, "{}/{count} · Space shows more", "{}/{count} · 按空格看更多", nth + 1);
        head = pages[nth].to_vec();
        head.resize(room - 1, Line::default());
        head.push(line(more, theme::NEEDS_YOU));
    }
    head.truncate(room);
    canvas.put_all(inset(inside), &head);
    let typed_end = |typed: &String| {
        Position::new((inside.x + 3).saturating_add(to_u16(width_of(typed))).min(inside.right()), inside.y)
    };
    canvas.cursor = menu.typed.as_ref().map(typed_end);

    let (shown, available) = (menu.shown(), usize::from(inside.height).saturating_sub(head.len()));
    let heading_above = |at: usize| {
        let is_first = at == 0 || shown[at - 1].section != shown[at].section;
        shown[at].section.filter(|_| is_first && available > 1)
    };
    let height = |at: usize| 1 + usize::from(heading_above(at).is_some());
    let top = canvas.scroll(ScrollRegion::Menu, menu.cursor..=menu.cursor, shown.len(), available, height);
    let (mut used, mut end) = (0, top);
    for (at, MenuItem { label, hint, .. }) in shown.iter().enumerate().skip(top) {
        // A heading alone on the last row shows that the list goes on.
        if let Some(heading) = heading_above(at) {
            let rule = "─".repeat(inner.saturating_sub(width_of(heading) + 1));
            canvas
                .put(inset(row(inside, head.len() + used)), &line(format!("{heading} {rule}"), theme::MUTED));
        }
        if used + height(at) > available {
            break;
        }
        (used, end) = (used + height(at), at + 1);
        let style = if at == menu.cursor { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
        let words =
            text::spread(&line(label, style), line(text::clip_start(hint, inner / 2), theme::MUTED), inner);
        let place = row(inside, head.len() + used - 1);
        canvas.put(place, &text::prefixed(cursor_mark(at == menu.cursor), words));
        canvas.add_target(place, ClickTarget::MenuItem(at));
    }
    canvas.scrollbar(area, top..end, shown.len());
    canvas.layout.page_size = end - top;
}

/// Draws a text field at the bottom, so that what it is about stays in sight.
pub fn field(canvas: &mut Canvas, body: Rect, footer: Rect, field: &Field, app: &App) {
    if field.purpose == Purpose::Search {
        let available = Rect { width: footer.width * 2 / 3, ..footer };
        canvas.put(inset(available), &line("/", theme::FOCUS));
        return text_area(
            canvas,
            Rect { x: available.x + 2, width: available.width - 2, ..available },
            &field.area,
        );
    }
    let (title, about, height) = measure(body, field, app);
    let area = Rect { y: body.bottom() - height, height, ..body };
    let inside = inset(canvas.popup(area, line(title, theme::STRONG), theme::FOCUS));
    canvas.put_all(inside, &about);
    if let Purpose::Reject(task) = &field.purpose {
        canvas.bottom_label(area, rule_choices(task, field.rule, app), false);
    }
    text_area(
        canvas,
        Rect { height: inside.height.saturating_sub(to_u16(about.len())), ..row(inside, about.len()) },
        &field.area,
    );
}

/// Returns the keys that make a rejection's reason a standing rule, with the one that is chosen ticked.
fn rule_choices(task: &TaskId, chosen: Option<RuleScope>, app: &App) -> Line<'static> {
    let (language, owner) =
        (app.language, app.snapshot.board.task(task.as_str()).and_then(|task| task.owner.as_ref()));
    let role = owner.map(|owner| (RuleScope::Role, "Tab", owner.to_string()));
    let project = (RuleScope::Project, "Shift-Tab", say!(language, "all", "所有人"));
    let mut words = line(language.pick("A rule for", "定为规则："), theme::MUTED);
    for (scope, key, whom) in role.into_iter().chain([project]) {
        words.push_span(" ");
        words.extend(choice(chosen == Some(scope), whom, key));
    }
    words
}

fn choice(is_chosen: bool, words: String, key: &str) -> [Span<'static>; 3] {
    let style = if is_chosen { theme::GOOD.patch(theme::STRONG) } else { theme::PLAIN };
    [super::markdown::checkbox(is_chosen), span(words, style), span(format!(" {key}"), theme::FOCUS)]
}

/// Returns the part of `body` that an open field leaves free.
pub fn above_field(body: Rect, app: &App) -> Rect {
    match &app.dialog {
        Some(Dialog::Field(field)) if field.purpose != Purpose::Search => {
            Rect { height: body.height - measure(body, field, app).2, ..body }
        }
        _ => body,
    }
}

/// Returns a field's title, the lines above its text, and its height.
fn measure(body: Rect, field: &Field, app: &App) -> (String, Vec<Line<'static>>, u16) {
    let (title, about) = describe(&field.purpose, app);
    let width = usize::from(body.width - 4);
    let mut about: Vec<Line> = about
        .iter()
        .flat_map(|words| text::wrap_to(&line(words, theme::MUTED), width, 3))
        .take(usize::from(body.height / 3))
        .collect();
    if matches!(field.purpose, Purpose::Reject(_)) {
        let words =
            app.language.pick("Start over; the old work is saved", "重新开始，原有的工作会保存").to_owned();
        about.push(choice(field.is_fresh, words, "Ctrl-O").into_iter().collect());
    }
    let typed: usize =
        field.area.lines().iter().map(|typed| text::wrap(&typed.as_str().into(), width).len()).sum();
    let height = to_u16(about.len() + (typed + 1).max(FIELD_ROWS) + 2)
        .min((body.height * 2 / 3).max(to_u16(about.len() + 3)))
        .min(body.height);
    (title, about, height)
}

/// The terminal's cursor goes where the text area would draw its own, since an input method follows it.
pub(super) fn text_area(canvas: &mut Canvas, area: Rect, typed: &TextArea) {
    Clear.render(area, canvas.buffer);
    typed.render(area, canvas.buffer);
    let mark = typed.cursor_style().add_modifier;
    canvas.cursor =
        area.positions().find(|at| canvas.buffer[*at].modifier.contains(mark)).or(Some(area.as_position()));
    for at in area.positions() {
        canvas.buffer[at].modifier.remove(mark);
    }
}

/// Returns a field's title, and lines that remind the PM what the text is for.
fn describe(purpose: &Purpose, app: &App) -> (String, Vec<String>) {
    let language = app.language;
    let named = |english: &str, chinese: &str, id: &TaskId| {
        // A task that has left the board is named by its ID alone.
        let title = app.snapshot.task(id).map(|task| task.title.as_str()).unwrap_or_default();
        format!("{} {id} {title}", language.pick(english, chinese))
    };
    match purpose {
        Purpose::Reject(task) => {
            let about = match app.draft(Some(task)).comments.len() {
                0 => say!(language, "Why? The owner reads this.", "请写明理由，负责人会看到。"),
                count => say!(
                    language,
                    "Why? Your {count} line comment{} will be added.",
                    "请写明理由，会附上你的 {count} 条行内批注。{:.0}",
                    plural(count)
                ),
            };
            (named("Reject", "打回", task), vec![about])
        }
        Purpose::Block(task) => {
            (named("Block", "阻塞", task), vec![say!(language, "What does it wait for?", "它在等什么？")])
        }
        Purpose::Note(task) => (named("Note on", "备注", task), Vec::new()),
        Purpose::Answer(task) => {
            let questions =
                app.snapshot.task(task).into_iter().flat_map(|task| app.snapshot.open_questions(task));
            (
                named("Answer", "答复", task),
                questions.map(|question| format!("? {}", question.text)).collect(),
            )
        }
        Purpose::Retry(task) => (
            named("Retry", "重试", task),
            vec![say!(
                language,
                "A hint for the next agent, if you have one.",
                "给下一个 agent 的提示，可以不写。"
            )],
        ),
        Purpose::RollBack(task) => (
            named("Roll back", "回滚", task),
            vec![
                say!(
                    language,
                    "A new commit reverts it, and it is reopened.",
                    "会用一个新提交撤回它，并重新打开任务。"
                ),
                say!(
                    language,
                    "Why? The agent reads this. You may leave it empty.",
                    "请写明理由，agent 会看到；也可以不写。"
                ),
            ],
        ),
        Purpose::AnswerRole(question) => (
            say!(language, "Answer {}", "答复 {}", question.role),
            vec![crate::printable::headline(&question.text)],
        ),
        Purpose::Tell(role) => (say!(language, "Tell {role}", "给 {role} 发消息"), Vec::new()),
        Purpose::Import => (
            say!(language, "Import issues", "导入议题"),
            vec![say!(
                language,
                "Type a label, or nothing for every open issue.",
                "请输入标签；留空则导入全部未关闭的议题。"
            )],
        ),
        Purpose::Plan => (
            say!(language, "Plan", "规划"),
            vec![say!(
                language,
                "What is wanted? The planner turns it into drafts for you to release.",
                "想要什么？规划者会把它拆成草稿，由你发布。"
            )],
        ),
        Purpose::Comment(_, comment) => (
            say!(language, "Comment on {}:{}", "批注 {}:{}", comment.file, comment.line),
            vec![comment.code.trim().to_owned()],
        ),
        Purpose::Search | Purpose::Setting => Default::default(),
    }
}

/// Draws the last failure. While a dialog is open it goes at the top, so as not to cover what is typed.
pub fn failure(canvas: &mut Canvas, body: Rect, app: &App) {
    let Some(Notice::Failure(error)) = &app.notice else { return };
    let words = error.describe(app.language);
    let lines: Vec<Line> =
        words.lines().flat_map(|words| text::wrap(&words.into(), usize::from(body.width - 4))).collect();
    let height = to_u16(lines.len() + 2).min(body.height);
    let area = Rect { y: if app.dialog.is_some() { body.y } else { body.bottom() - height }, height, ..body };
    let inside = canvas.popup(area, line("!", theme::BAD.patch(theme::STRONG)), theme::BAD);
    canvas.put_all(inset(inside), &lines);
}

/// Draws a text as it is, without rendering its Markdown, so that a brief reads as the agent got it.
pub fn text(canvas: &mut Canvas, body: Rect, title: &str, whole: &str, scroll: usize) {
    let inside = inset(canvas.popup(body, line(title, theme::STRONG), theme::FOCUS));
    let styled =
        |words: &str| line(words, if words.starts_with(['#', '─']) { theme::STRONG } else { theme::PLAIN });
    let lines: Vec<Line> =
        whole.lines().flat_map(|words| text::wrap(&styled(words), inside.width.into())).collect();
    canvas.scrolling_text(body, inside, &lines, scroll);
}
