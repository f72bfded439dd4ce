//! The panel above the footer that says what to try next in the sample.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, inset, row, to_u16};
use super::hints::hint;
use super::text::{self, line, span};
use super::theme;
use crate::board::Task;
use crate::phrase::say;
use crate::store::TourStep;
use crate::tui::actions::{Action, Context};
use crate::tui::app::{App, Dialog, Tour};
use crate::tui::state::layout::ClickTarget;

/// The text always gets this many rows, so that the view above does not jump from step to step.
const MIN_TEXT_ROWS: usize = 2;
/// The panel gives way where it would leave the view fewer rows than this.
const MIN_VIEW_ROWS: u16 = 5;
/// A menu needs more rows, since it may list commands that the PM is about to allow.
const MIN_MENU_ROWS: u16 = 14;
/// This character stands on both sides of a key's name. No key can be named by it.
const KEY_MARK: char = '\0';

/// Draws the tour at the bottom of `body`, and returns what is left of `body`.
pub fn draw(canvas: &mut Canvas, body: Rect, app: &App) -> Rect {
    let Some(tour) = app.tour.as_ref().filter(|tour| !tour.progress.is_hidden) else { return body };
    // The tour's keys mean something else in these.
    if matches!(app.dialog, Some(Dialog::Preview | Dialog::Gallery(_))) {
        return body;
    }
    let (title, words) = match app.next_tour_step(&tour.progress) {
        Some((step, task)) => (
            say!(app.language, "Tour {}/{}", "导览 {}/{}", step as usize + 1, TourStep::ALL.len()),
            instruction(app, tour, step, task),
        ),
        None => (say!(app.language, "End of the tour", "导览结束"), ending(app)),
    };
    let lines: Vec<Line> =
        words.lines().flat_map(|words| text::wrap(&with_keys(words), inset(body).width.into())).collect();
    let height = to_u16(lines.len().max(MIN_TEXT_ROWS) + 1);
    let needed = if matches!(app.dialog, Some(Dialog::Menu(_) | Dialog::Settings(_))) {
        MIN_MENU_ROWS
    } else {
        MIN_VIEW_ROWS
    };
    if body.height < height.saturating_add(needed) {
        return body;
    }
    let panel = Rect { y: body.bottom() - height, height, ..body };
    canvas.put(row(panel, 0), &line("─".repeat(panel.width.into()), theme::FOCUS));
    let mut edge = inset(row(panel, 0));
    for action in [Action::ToggleTour, Action::OpenPage] {
        if !app.keymap.keys(action).is_empty() {
            let place = canvas.bottom_label(edge, hint(app, action, theme::FOCUS), true);
            canvas.add_target(place, ClickTarget::Action(action));
            edge.width = edge.width.saturating_sub(place.width);
        }
    }
    canvas.bottom_label(row(panel, 0), line(title, theme::FOCUS.patch(theme::STRONG)), false);
    canvas.put_all(inset(Rect { y: panel.y + 1, height: height - 1, ..panel }), &lines);
    Rect { height: body.height - height, ..body }
}

/// Returns the action's key between marks or, if the PM left it without one, the way to it through the menu.
fn key(app: &App, action: Action) -> String {
    let label = match app.keymap.keys(action) {
        [key, ..] => key.to_string(),
        [] => format!("{} → {}", app.keymap.label(Action::Palette), action.entry().long(app.language)),
    };
    format!("{KEY_MARK}{label}{KEY_MARK}")
}

fn with_keys(words: &str) -> Line<'static> {
    let styles = [theme::PLAIN, theme::FOCUS.patch(theme::STRONG)].into_iter().cycle();
    words.split(KEY_MARK).zip(styles).map(|(part, style)| span(part, style)).collect()
}

fn instruction(app: &App, tour: &Tour, step: TourStep, task: Option<&Task>) -> String {
    let (language, key) = (app.language, |action| key(app, action));
    let (id, page) = (task.map_or("", |task| task.id.as_str()), &tour.page);
    let select = task.map(|task| way_to(app, task)).unwrap_or_default();
    let is_reading = select.is_empty() && app.offers(Action::SinceRejection);
    match step {
        TourStep::ReadDiff => say!(
            language,
            "You are the PM of a team of scripts, and {id} is handed in. {select}Press {} to read its diff.",
            "你是 PM，这里的 agent 都是脚本。{id} 已提交。{select}按 {} 查看它的改动。",
            key(Action::Diff)
        ),
        TourStep::Approve => say!(
            language,
            "{select}If the work looks right, press {} to approve {id}. To see it running in your browser first, press {}.",
            "{select}觉得没问题，就按 {} 通过 {id}。想先在浏览器里看看效果，可按 {}。",
            key(Action::Approve),
            key(Action::Try)
        ),
        // The sample's agents have a better version of this task ready.
        TourStep::Reject if id == "T204" => say!(
            language,
            "{select}Press {} to reject {id} with a comment. Try “Show the total too”.",
            "{select}按 {} 打回 {id} 并写明理由，比如“再显示总数”。",
            key(Action::Reject)
        ),
        TourStep::Reject => say!(
            language,
            "{select}Press {} to reject {id} with a comment, which its agent gets.",
            "{select}按 {} 打回 {id} 并写明理由，它的 agent 会收到。",
            key(Action::Reject)
        ),
        TourStep::Answer => say!(
            language,
            "{id} waits for your answer. {select}Press {} to answer.",
            "{id} 在等你答复它的提问。{select}按 {} 答复。",
            key(Action::Answer)
        ),
        TourStep::Start if app.snapshot.is_team_stopped() => say!(
            language,
            "STOP_NOW is set. Press {} to resume, so that the team can start.",
            "已设置 STOP_NOW。按 {} 解除停止，才能启动团队。",
            key(Action::Resume)
        ),
        TourStep::Start => say!(
            language,
            "Nobody is working yet. Press {} to start the team. It first shows what it will run.",
            "现在还没有人在工作。按 {} 启动团队，它会先列出要运行的命令。",
            key(Action::Run)
        ),
        TourStep::Merge => say!(
            language,
            "{id} is approved. {select}Press {} to merge it into the web page.",
            "{id} 已通过。{select}按 {} 检查并合并，网页随即有了这个功能。",
            key(Action::Merge)
        ),
        TourStep::ReadRework if task.is_some_and(|task| !app.snapshot.awaits_decision(task)) => say!(
            language,
            "Your comment on {id} is with the team. Press {} to watch them until it is back.",
            "你对 {id} 的意见已交给团队。等它回来时，可按 {} 看 agent 工作。",
            key(Action::ShowAgents)
        ),
        TourStep::ReadRework if is_reading => say!(
            language,
            "Press {} to see only what your comment changed in {id}.",
            "按 {} 只看 {id} 按你的意见改了什么。",
            key(Action::SinceRejection)
        ),
        TourStep::ReadRework => say!(
            language,
            "{id} is back. {select}Press {} to read its diff.",
            "{id} 改好了。{select}按 {} 查看它的改动。",
            key(Action::Diff)
        ),
        TourStep::Stop => say!(
            language,
            "Press {} to stop everyone at once. It works anywhere, and no work is lost.",
            "在任何地方按 {} 都能立即停止所有人，工作不会丢失。试试看。",
            key(Action::Stop)
        ),
        TourStep::OpenPage => say!(
            language,
            "Press {} to open the web page, with all that is merged:\n{page}",
            "按 {} 打开网页，已合并的功能都在上面：\n{page}",
            key(Action::OpenPage)
        ),
    }
}

/// Returns how to select the task, or nothing if keys already act on it.
fn way_to(app: &App, task: &Task) -> String {
    let (language, id) = (app.language, &task.id);
    if app.context() != Context::Agents && app.task().is_some_and(|selected| selected.id == *id) {
        String::new()
    } else if app.inbox.needs().any(|need| need.task() == Some(id)) {
        say!(
            language,
            "Press {} until {id} is selected. ",
            "按 {} 直到选中 {id}，再",
            key(app, Action::NextNeed)
        )
    } else if app.context() == Context::Board {
        let arrows =
            [Action::Left, Action::Right, Action::Up, Action::Down].map(|action| key(app, action)).join(" ");
        say!(language, "Select it with {arrows}. ", "用 {arrows} 选中它，再")
    } else {
        say!(language, "Find it on the board ({}). ", "到看板（{}）上选中它，再", key(app, Action::ShowBoard))
    }
}

fn ending(app: &App) -> String {
    let mut words = say!(
        app.language,
        "To start for real, quit ({}) and run {KEY_MARK}helmroom{KEY_MARK} in your own repository: it proposes a team.",
        "要正式开始，请退出（{}），在你自己的仓库里运行 {KEY_MARK}helmroom{KEY_MARK}，它会建议一个团队。",
        key(app, Action::Quit)
    );
    if app.snapshot.is_team_stopped() {
        words += &say!(
            app.language,
            " Or press {} to resume and play on.",
            "也可以按 {} 解除停止，接着试。",
            key(app, Action::Resume)
        );
    }
    words
}
