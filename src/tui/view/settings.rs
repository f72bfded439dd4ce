//! The team's roles and commands, as a proposal or as they are.

use std::ops::Range;

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::canvas::{Canvas, cursor_mark, inset, row, to_u16};
use super::hints::{key_hint, split_off_left};
use super::text::{self, line, span};
use super::{dialog, theme};
use crate::config::{AgentProgram, CommandKey, ProgramSetting, RoleSettings};
use crate::language::Language;
use crate::ops::{ProjectFacts, Saving};
use crate::phrase::{listed, plural, say};
use crate::rules::Duty;
use crate::runtime::agent;
use crate::tui::state::field::Field;
use crate::tui::state::layout::{ClickTarget, ScrollRegion};
use crate::tui::state::settings::{Editor, Row, Settings, ShownTeam, Subject};

const EXPLANATION_ROWS: u16 = 2;

/// Draws the whole screen of a repository that has no board yet.
pub fn proposal(
    canvas: &mut Canvas,
    screen: Rect,
    name: &str,
    settings: &Settings,
    team: ShownTeam,
    is_saving: bool,
) {
    let language = team.language;
    let [header, body, footer] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(screen);
    let tools = team.facts.map(|facts| facts.survey.tool_names()).unwrap_or_default();
    let about = [span(name, theme::PLAIN), span(tools, theme::MUTED)]
        .into_iter()
        .filter(|part| !part.content.is_empty());
    canvas
        .put(inset(header), &text::prefixed(span("helmroom  ", theme::STRONG), text::join_with_dots(about)));
    draw(canvas, body, settings, team);
    if is_saving {
        return canvas.put(inset(footer), &line(language.pick("Setting up…", "正在设置…"), theme::FOCUS));
    }
    let mut rest = inset(footer);
    for (key, words) in hints(settings, team) {
        let hint = key_hint(key, words, theme::FOCUS);
        canvas.put(split_off_left(&mut rest, text::width(&hint) + 2), &hint);
    }
}

pub fn hints(settings: &Settings, team: ShownTeam) -> Vec<(&'static str, &'static str)> {
    let pick = |english, chinese| team.language.pick(english, chinese);
    let (choose, back) = (("↑↓", pick("choose", "选择")), ("Esc", pick("back", "返回")));
    let enter = match team.rows().get(settings.cursor) {
        Some(Row::Accept(_)) => ("Enter", pick("do it", "确定")),
        _ => ("Enter", pick("change", "修改")),
    };
    match &settings.editor {
        Some(Editor::Line(..)) => {
            vec![("Enter", pick("keep", "保存")), back, ("Ctrl-U", pick("clear", "清空"))]
        }
        Some(Editor::List(..)) => vec![choose, ("Enter", pick("do it", "确定")), back],
        None if team.is_proposal => {
            vec![choose, enter, ("y", pick("accept", "接受")), ("q", pick("quit", "退出"))]
        }
        None => vec![choose, enter, ("u", pick("undo", "撤销")), ("Esc", pick("close", "关闭"))],
    }
}

pub fn draw(canvas: &mut Canvas, body: Rect, settings: &Settings, team: ShownTeam) {
    let language = team.language;
    let title = if team.is_proposal {
        language.pick("A team for this project", "为这个项目建议的团队")
    } else {
        language.pick("Team settings", "团队设置")
    };
    let inside = canvas.popup(body, line(title, theme::STRONG), theme::FOCUS);
    let rows = team.rows();
    let cursor = settings.cursor.min(rows.len() - 1);
    let width = usize::from(inside.width.saturating_sub(2));
    let below = match &settings.refusal {
        Some(error) => line(error.describe(language).replace('\n', " "), theme::BAD),
        None => line(explanation(&rows[cursor], team), theme::MUTED),
    };
    let below = text::wrap_to(&below, width, usize::from(inside.height / 3).max(1));
    let heights = [Constraint::Fill(1), Constraint::Length(to_u16(below.len()).max(EXPLANATION_ROWS))];
    let [list, explained] = Layout::vertical(heights).areas(inside);
    canvas.put_all(inset(explained), &below);

    draw_rows(canvas, body, list, &rows, cursor, team);
    match &settings.editor {
        Some(Editor::List(menu, _)) => dialog::menu(canvas, body, menu, language),
        Some(Editor::Line(subject, field)) => typed_line(canvas, body, subject, field, settings, team),
        None => {}
    }
}

/// The rows that accept stay under the others, so a proposal opens at its top with one of them in sight.
fn draw_rows(canvas: &mut Canvas, frame: Rect, area: Rect, rows: &[Row], cursor: usize, team: ShownTeam) {
    let (width, height) = (usize::from(area.width.saturating_sub(2)), usize::from(area.height));
    let laid_out = |spacing| blocks(rows, cursor, team, width, spacing);
    let fitting = [Spacing::Gaps, Spacing::Headings, Spacing::Rows]
        .into_iter()
        .map(laid_out)
        .find(|all| all.iter().map(Vec::len).sum::<usize>() <= height);
    let count = rows.iter().position(|row| matches!(row, Row::Accept(_))).unwrap_or(rows.len());
    let accepting = if fitting.is_some() {
        count..rows.len()
    } else {
        cursor.max(count)..rows.len().min(cursor.max(count) + 1)
    };
    let blocks = fitting.unwrap_or_else(|| laid_out(Spacing::Rows));
    let lines_of = |range: Range<usize>| range.flat_map(|at| blocks[at].iter().map(move |line| (at, line)));
    let available = height.saturating_sub(lines_of(accepting.clone()).count());
    let kept = if cursor < count {
        cursor
    } else {
        canvas.layout.scroll_offset(ScrollRegion::Settings).min(count - 1)
    };
    let top = canvas.scroll(ScrollRegion::Settings, kept..=kept, count, available, |at| blocks[at].len());
    let shown = lines_of(top..count).take(available).chain(lines_of(accepting));
    for (nth, (at, line)) in shown.take(height).enumerate() {
        canvas.put(row(area, nth), line);
        canvas.add_target(row(area, nth), ClickTarget::Row(at));
    }
    let end = lines_of(top..count).nth(available).map_or(count, |(at, _)| at);
    canvas.scrollbar(frame, top..end, count);
}

/// What stands between the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spacing {
    Gaps,
    Headings,
    Rows,
}

fn command_name(key: CommandKey, language: Language) -> &'static str {
    let chinese = match key {
        CommandKey::Setup => "安装依赖",
        CommandKey::Check => "检查",
        CommandKey::Preview => "预览",
    };
    language.pick(key.name(), chinese)
}

/// Returns the lines of each row, with the heading that goes before it.
fn blocks(
    rows: &[Row],
    cursor: usize,
    team: ShownTeam,
    width: usize,
    spacing: Spacing,
) -> Vec<Vec<Line<'static>>> {
    let language = team.language;
    let roles = || rows.iter().filter_map(|row| if let Row::Role(role) = row { Some(role) } else { None });
    let width_of = |words: &str| text::width(&words.into());
    let names = roles()
        .map(|role| width_of(role.name.as_str()))
        .chain(CommandKey::ALL.map(|key| width_of(command_name(key, language))));
    let name_width = names.max().unwrap_or_default().min(width / 4) + 2;
    let programs = roles().map(|role| text::width(&program(role, team)));
    let program_width = programs.max().unwrap_or_default().min(width / 3) + 2;
    let cell = |words: Line<'static>, width: usize| text::padded(&text::clip(&words, width - 2), width).spans;
    let block = |(at, row): (usize, &Row)| {
        let style = if at == cursor { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
        let (head, rest) = match row {
            Row::Role(role) => (
                [cell(line(role.name.as_str(), style), name_width), cell(program(role, team), program_width)]
                    .concat(),
                folders(role, team),
            ),
            Row::AddRole => (Vec::new(), line(language.pick("+ Add a role", "+ 添加角色"), style)),
            Row::Command(key) => {
                (cell(line(command_name(*key, language), style), name_width), command(*key, team))
            }
            Row::Accept(saving) => (Vec::new(), line(saving_label(*saving, team), style)),
        };
        let indent = text::width(&Line::from(head.clone()));
        let heading = match (at.checked_sub(1).map(|before| &rows[before]), row) {
            _ if spacing == Spacing::Rows => None,
            (None, _) => Some(language.pick("Roles", "角色")),
            (Some(Row::AddRole), _) => Some(language.pick("Commands", "命令")),
            (Some(Row::Command(_)), Row::Accept(_)) => Some(""),
            _ => None,
        };
        let gap = (spacing == Spacing::Gaps && at > 0 && heading.is_some_and(|words| !words.is_empty()))
            .then(Line::default);
        let mut lines: Vec<Line> =
            gap.into_iter().chain(heading.map(|words| line(format!(" {words}"), theme::STRONG))).collect();
        for (nth, part) in
            text::wrap_to(&rest, width.saturating_sub(indent + 2).max(1), 3).into_iter().enumerate()
        {
            let start = if nth == 0 { head.clone() } else { vec![span(" ".repeat(indent), theme::PLAIN)] };
            lines.push(
                [vec![cursor_mark(at == cursor), span("  ", theme::PLAIN)], start, part.spans]
                    .concat()
                    .into(),
            );
        }
        if team.is_proposal && matches!(row, Row::Command(CommandKey::Preview)) {
            let further = team.facts.into_iter().flat_map(ProjectFacts::further_settings);
            for (_, words) in further {
                let words = line(words.get(language), theme::MUTED);
                lines.extend(text::hanging(span("   · ", theme::MUTED), &words, width));
            }
        }
        if matches!(row, Row::Command(CommandKey::Preview)) {
            for fault in team.facts.iter().flat_map(|facts| &facts.survey.faults) {
                let fault = line(fault.get(language), theme::BAD);
                lines.extend(text::hanging(span("   ! ", theme::BAD), &fault, width));
            }
        }
        lines
    };
    rows.iter().enumerate().map(block).collect()
}

fn program(role: &RoleSettings, team: ShownTeam) -> Line<'static> {
    match &role.program {
        ProgramSetting::None => line(team.language.pick("no program", "未设置程序"), theme::NEEDS_YOU),
        ProgramSetting::Vendor(vendor) => {
            let name = agent::name(&AgentProgram::Vendor(*vendor));
            if team.is_missing(*vendor) {
                line(format!("! {name}"), theme::BAD)
            } else {
                line(name, theme::PLAIN)
            }
        }
        ProgramSetting::Acp(command) | ProgramSetting::Command(command) => line(command, theme::CODE),
    }
}

fn folders(role: &RoleSettings, team: ShownTeam) -> Line<'static> {
    let others_own = team.roles.iter().any(|other| other.name != role.name && !other.owns.is_empty());
    let (english, chinese) = match role.duty {
        Duty::Implementer if team.shared_folder(&role.name).is_some() => {
            return line(format!("! {}", listed(&role.owns)), theme::NEEDS_YOU);
        }
        Duty::Implementer if !role.owns.is_empty() && !role.owns.iter().any(|path| path == "*") => {
            return line(listed(&role.owns), theme::PLAIN);
        }
        Duty::Implementer if others_own => ("everything else", "其余所有文件"),
        Duty::Implementer => ("the whole project", "整个项目"),
        Duty::Verifier => ("checks the work before you do", "先于你检查工作"),
        Duty::Planner => ("turns a requirement into tasks", "把需求拆成任务"),
        Duty::Integrator => ("resolves conflicts", "解决冲突"),
        Duty::Coordinator => ("advises on tasks that fail", "为失败的任务出主意"),
    };
    line(team.language.pick(english, chinese), theme::MUTED)
}

fn command(key: CommandKey, team: ShownTeam) -> Line<'static> {
    match (team.config.command(key), team.suggestion(key)) {
        (Some(command), _) => line(command.to_string(), theme::CODE),
        (None, Some(usual)) => {
            line(say!(team.language, "none (suggested: {usual})", "无（建议：{usual}）"), theme::MUTED)
        }
        (None, None) => line(team.language.pick("none", "无"), theme::MUTED),
    }
}

fn saving_label(saving: Saving, team: ShownTeam) -> String {
    let (language, count) = (team.language, team.facts.map_or(0, |facts| facts.uncommitted.len()));
    match saving {
        Saving::CommitWithProject => say!(
            language,
            "✓ Accept, and commit with the project's {count} file{}",
            "✓ 接受，并连同项目的 {count} 个文件一起提交{:.0}",
            plural(count)
        ),
        Saving::Commit if count > 0 => {
            say!(language, "✓ Accept, and commit only the team", "✓ 接受，只提交团队的文件")
        }
        Saving::Commit => say!(language, "✓ Accept and commit", "✓ 接受并提交"),
        Saving::FilesOnly => say!(language, "✓ Accept without a commit", "✓ 接受，暂不提交"),
    }
}

fn explanation(row: &Row, team: ShownTeam) -> String {
    let language = team.language;
    match row {
        Row::Role(RoleSettings { program: ProgramSetting::Vendor(vendor), .. })
            if team.is_missing(*vendor) =>
        {
            let command = agent::install_hint(&AgentProgram::Vendor(*vendor)).unwrap_or_default();
            say!(
                language,
                "Its program is not installed. Install it with: {command}",
                "它的程序尚未安装。安装命令：{command}"
            )
        }
        Row::Role(role) if let Some(shared) = team.shared_folder(&role.name) => shared,
        Row::Role(RoleSettings { program: ProgramSetting::None, .. }) => say!(
            language,
            "helmroom starts no agent for this role until it has a program.",
            "设置程序之前，helmroom 不会为这个角色启动 agent。"
        ),
        Row::Role(_) => say!(
            language,
            "A role is one agent. It works on a copy of the project, and nothing is merged until you approve it.",
            "每个角色是一个 agent。它在项目的副本上工作，经你通过后才会合并。"
        ),
        Row::AddRole => about(&Subject::NewRole, team).1,
        Row::Command(key) => about(&Subject::Command(*key), team).1,
        Row::Accept(Saving::CommitWithProject) => say!(
            language,
            "Agents see only what is committed. Ignored files, .env files and keys are left out.",
            "agent 只能看到已提交的内容。被忽略的文件、.env 文件和密钥不会提交。"
        ),
        Row::Accept(_) if team.facts.is_some_and(|facts| facts.installed.is_empty()) => say!(
            language,
            "No agent program was found. Install one, and choose it here or later under Team settings.",
            "没有找到 agent 程序。请先安装，再在这里或之后的团队设置中选择。"
        ),
        Row::Accept(_) => say!(
            language,
            "This adds a board, helmroom.yaml and notes for agents. It overwrites nothing, and runs nothing yet.",
            "会添加任务板、helmroom.yaml 和给 agent 的说明。不会覆盖任何文件，也不会立即运行。"
        ),
    }
}

/// Returns a field's title, and what to type there.
fn about(subject: &Subject, team: ShownTeam) -> (String, String) {
    let language = team.language;
    let title = match subject {
        Subject::Command(key) => command_name(*key, language).to_owned(),
        Subject::NewRole => say!(language, "New role", "新角色"),
        Subject::Name(role) => say!(language, "A new name for {role}", "{role} 的新名字"),
        Subject::Folders(role) => say!(language, "The folders of {role}", "{role} 的可写目录"),
        Subject::Program { role, .. } => say!(language, "The program of {role}", "{role} 的程序"),
    };
    let (english, chinese) = match subject {
        Subject::Command(CommandKey::Setup) => (
            "Installs what the project needs, once in each agent's copy.",
            "安装项目所需的依赖，在每个 agent 的副本中运行一次。",
        ),
        Subject::Command(CommandKey::Check) => (
            "Must pass before you are shown work, and again before it is merged.",
            "送审之前必须通过，合并之前会再运行一次。",
        ),
        Subject::Command(CommandKey::Preview) => (
            "Starts the project, so that it can be looked at. $PORT is its port.",
            "启动项目以便查看。$PORT 是它的端口。",
        ),
        Subject::NewRole | Subject::Name(_) => (
            "A short name. The names planner, verifier, integrator and coordinator give those duties.",
            "起一个简短的名字。名为规划者、验证者、集成者或协调者的角色会承担相应职责。",
        ),
        Subject::Folders(_) => return (title, folder_advice(team, language)),
        Subject::Program { is_acp: false, .. } => {
            ("A command that reads its task on standard input.", "一条从标准输入读取任务的命令。")
        }
        Subject::Program { .. } => {
            ("A command that starts a program in its ACP mode.", "一条以 ACP 模式启动程序的命令。")
        }
    };
    (title, language.pick(english, chinese).to_owned())
}

fn folder_advice(team: ShownTeam, language: Language) -> String {
    let advice = language.pick(
        "Put commas between them. With none, it may write all that no other role owns.",
        "用逗号分隔。留空则可写其他角色之外的所有文件。",
    );
    match listed(team.facts.iter().flat_map(|facts| &facts.survey.folders)) {
        folders if folders.is_empty() => advice.to_owned(),
        folders => say!(language, "{advice} The project has {folders}", "{advice}项目中有 {folders}"),
    }
}

fn typed_line(
    canvas: &mut Canvas,
    body: Rect,
    subject: &Subject,
    field: &Field,
    settings: &Settings,
    team: ShownTeam,
) {
    const TYPED_ROWS: usize = 3;
    let (title, advice) = about(subject, team);
    let above = match &settings.refusal {
        Some(error) => line(error.describe(team.language), theme::BAD),
        None => line(advice, theme::MUTED),
    };
    let above = text::wrap_to(&above, usize::from(body.width.saturating_sub(4)), 3);
    let height = to_u16(above.len() + TYPED_ROWS + 2).min(body.height);
    let area = Rect { y: body.bottom() - height, height, ..body };
    let inside = inset(canvas.popup(area, line(title, theme::STRONG), theme::FOCUS));
    let [said, typed] =
        Layout::vertical([Constraint::Max(to_u16(above.len())), Constraint::Min(1)]).areas(inside);
    canvas.put_all(said, &above);
    dialog::text_area(canvas, typed, &field.area);
}
