//! The menus: lists to choose from, and yes-or-no questions.

use crate::config::SettingChange;
use crate::phrase::phrase;
use crate::tui::message::{Job, Write};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{App, Dialog};
use crate::board::{RoleName, State, Task};
use crate::error::describe_problem;
use crate::history::TimelineFilter;
use crate::phrase::say;
use crate::tui::actions::{self, Action, Context, Group, Section};
use crate::tui::decision::Decision;
use crate::tui::keymap::Key;
use crate::tui::state::diff::File;
use crate::tui::state::diff_view::is_viewed;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

impl App {
    /// Returns `None` for an action that needs no menu, or has nothing to list.
    pub(super) fn menu_for(&self, action: Action) -> Option<Menu> {
        let all = self.language.pick("All", "全部");
        let items = match action {
            Action::Palette => return Some(self.palette()),
            Action::Resume => return self.resume_question(),
            Action::Answer
                if self.task()?.state == State::Approved
                    && self.snapshot.open_questions(self.task()?).next().is_none() =>
            {
                return self.grant_question(self.task()?);
            }
            Action::Answer if self.answers_escalation() => return self.escalation_menu(self.task()?),
            Action::Answer => return self.options_menu(self.task()?),
            Action::Accept if self.grant_on_screen().is_some() => return None,
            Action::Accept => {
                return self.config_question().or_else(|| self.grant_question(self.grantable()?.0));
            }
            Action::Trust if let Some(clone) = self.shown_clone() => {
                return self.clone_question(&clone.id);
            }
            Action::Clones => self.clone_items(),
            Action::Trust => return self.trust_question(),
            Action::BoardBranch => return self.board_branch_question(),
            Action::Move => self.state_items(self.task()?),
            Action::Assign => self.owner_items(self.task()?),
            Action::FilterOwner => self.name_items(all, Choice::Owner),
            Action::FilterRole => self.name_items(all, Choice::TimelineRole),
            Action::FilterState => {
                let count = |state: State| {
                    self.snapshot.board.tasks.iter().filter(|task| task.state == state).count()
                };
                let states =
                    State::KNOWN.into_iter().chain([State::Unknown]).filter(|state| count(*state) > 0);
                let item = |state: State| {
                    MenuItem::new(state.label(self.language), Choice::State(Some(state)))
                        .hint(count(state).to_string())
                };
                [MenuItem::new(all, Choice::State(None))].into_iter().chain(states.map(item)).collect()
            }
            Action::FilterTask => {
                let item = |task: &Task| {
                    MenuItem::new(
                        format!("{} {}", task.id, task.title),
                        Choice::TimelineTask(Some(task.id.clone())),
                    )
                };
                [MenuItem::new(all, Choice::TimelineTask(None))]
                    .into_iter()
                    .chain(self.snapshot.board.tasks.iter().map(item))
                    .collect()
            }
            Action::PickFile => {
                let (diff_view, draft) = (self.diff_view()?, self.draft(self.diff_view()?.task()));
                let item = |(at, file): (usize, &File)| {
                    let (diff, mark) = (file.diff(), if is_viewed(file, &draft) { '✓' } else { ' ' });
                    MenuItem::new(format!("{mark} {}", diff.path), Choice::File(at))
                        .hint(format!("+{} −{}", diff.added, diff.removed))
                };
                diff_view.files.iter().enumerate().map(item).collect()
            }
            Action::Problems => {
                let problems = self.snapshot.board.problems.iter();
                let item = |problem: &crate::board::Problem| {
                    let go_to = if problem.lines().is_some() { Choice::Read } else { Choice::Edit };
                    MenuItem::new(describe_problem(problem).get(self.language), go_to(problem.place.clone()))
                        .hint(problem.place.to_string())
                };
                problems.map(item).collect()
            }
            _ => Vec::new(),
        };
        let about =
            self.task().filter(|_| action.entry().group == Group::Task).map(|task| format!("{} · ", task.id));
        (!items.is_empty())
            .then(|| Menu::list(about.unwrap_or_default() + action.entry().long(self.language), items))
    }

    fn palette(&self) -> Menu {
        let is_listed = |action: Action| {
            self.offers(action)
                && action.entry().group != Group::Navigation
                && ![Action::Open, Action::Palette].contains(&action)
        };
        let items = |Section { title, actions }: Section| {
            actions.into_iter().map(move |action| {
                let item = MenuItem::new(action.entry().long(self.language), Choice::Act(action));
                MenuItem { section: Some(title), ..item.hint(self.keymap.label(action)) }
            })
        };
        let title = self
            .task()
            .filter(|_| self.context() != Context::Agents)
            .map(|task| format!("{} {}", task.id, task.title));
        Menu::list(
            title.unwrap_or_else(|| self.language.pick("Menu", "菜单").to_owned()),
            actions::sections(self.language, is_listed).into_iter().flat_map(items).collect(),
        )
    }

    fn state_items(&self, task: &Task) -> Vec<MenuItem> {
        let item = |state: State| {
            let choice = match state {
                State::Rejected => Choice::Act(Action::Reject),
                State::Blocked => Choice::Act(Action::Block),
                State::Approved if task.state.is_handed_in() => Choice::Act(Action::Approve),
                _ => Choice::Perform(Decision::Set(task.id.clone(), state)),
            };
            MenuItem::new(state.label(self.language), choice).hint(self.language.pick("", state.key()))
        };
        State::KNOWN.into_iter().filter(|state| *state != task.state).map(item).collect()
    }

    fn owner_items(&self, task: &Task) -> Vec<MenuItem> {
        let assign = |owner| Choice::Perform(Decision::Assign(task.id.clone(), owner));
        let mut items = self.name_items(self.language.pick("Nobody", "无人"), assign);
        items.rotate_left(1);
        let typed = MenuItem::new(
            self.language.pick("The name that is typed", "输入的名字"),
            Choice::AssignTyped(task.id.clone()),
        );
        items.extend(self.snapshot.team.agents().next().is_none().then_some(typed));
        items
    }

    /// Returns an item labelled `nobody`, then one for each role, then one for each other owner.
    fn name_items(&self, nobody: &str, choice: impl Fn(Option<RoleName>) -> Choice) -> Vec<MenuItem> {
        let mut names = self.snapshot.agents();
        let owners = self.snapshot.board.tasks.iter().filter_map(|task| task.owner.clone());
        for name in owners.chain((self.context() == Context::Timeline).then(RoleName::pm)) {
            if !names.iter().any(|known| known.is(&name)) {
                names.push(name);
            }
        }
        let named = names.into_iter().map(|name| MenuItem::new(name.to_string(), choice(Some(name))));
        [MenuItem::new(nobody, choice(None))].into_iter().chain(named).collect()
    }

    fn resume_question(&self) -> Option<Menu> {
        let language = self.language;
        let item = |role: Option<RoleName>| {
            let label = role.as_ref().map_or_else(
                || say!(language, "Resume the team", "恢复整个团队"),
                |role| say!(language, "Resume {role}", "恢复 {role}"),
            );
            MenuItem::new(label, Choice::Perform(Decision::Resume(role)))
        };
        let mut stops = self.snapshot.stops();
        stops.retain(|role| role.is_none() || !self.snapshot.is_team_stopped());
        let waits = self.panes.activity.limits.waits.lasting(self.now);
        let waits: Vec<String> = waits.map(|wait| wait.describe(self.now).get(language).to_owned()).collect();
        if stops.is_empty() && !waits.is_empty() {
            let now = MenuItem::new(
                language.pick("Try again now", "立即重试"),
                Choice::Perform(Decision::Resume(None)),
            );
            return self.question(language.pick("End the wait?", "结束等待？"), waits, vec![now]);
        }
        let body =
            language.pick("Agents go on working once the stop is lifted.", "解除停止后，成员会继续工作。");
        self.question(
            language.pick("Resume?", "解除停止？"),
            vec![body.to_owned()],
            stops.into_iter().map(item).collect(),
        )
    }

    fn trust_question(&self) -> Option<Menu> {
        let requests = Some(self.snapshot.unanswered_requests()).filter(|requests| !requests.is_empty())?;
        let yes = MenuItem::new(
            self.language.pick("Allow", "允许"),
            Choice::Perform(Decision::Trust(requests.clone())),
        );
        self.question(
            self.language.pick("Let helmroom do this by itself?", "允许 helmroom 自动执行？"),
            requests,
            vec![yes],
        )
    }

    fn board_branch_question(&self) -> Option<Menu> {
        let (name, title, body) = match self.snapshot.config.board_branch() {
            None => (
                Some("board".to_owned()),
                phrase!("Move the board to the branch `board`?", "把任务板移到分支 `board`？"),
                phrase!(
                    "Its files stay here, and the target holds only code.",
                    "文件仍留在原处，目标分支只保留代码。"
                ),
            ),
            Some(name) => (
                None,
                phrase!("Move the board back from {name}?", "把任务板从 {name} 移回？"),
                phrase!(
                    "Its commits then go to the branch that is checked out.",
                    "此后任务板的提交写入当前检出的分支。"
                ),
            ),
        };
        let decision = Decision::ChangeSetting(SettingChange::BoardBranch(name));
        let yes = MenuItem::new(self.language.pick("Move it", "移动"), Choice::Perform(decision));
        self.question(title.get(self.language), vec![body.get(self.language).to_owned()], vec![yes])
    }

    pub(super) fn remote_question(&self) -> Option<Menu> {
        let language = self.language;
        let body = language.pick(
            "From then on, a sync sends the board, your decisions and the code to the remote `origin`. Nothing is sent yet.",
            "此后每次同步，都会把任务板、你的决定和代码发送到远程仓库 `origin`。现在还不会发送。",
        );
        let decision = Decision::ChangeSetting(SettingChange::Remote("origin".to_owned()));
        let yes = MenuItem::new(language.pick("Use it", "使用"), Choice::Perform(decision));
        self.question(
            language.pick("Sync with origin?", "与 origin 同步？"),
            vec![body.to_owned()],
            vec![yes],
        )
    }

    pub(super) fn question(
        &self,
        title: &str,
        body: Vec<String>,
        mut answers: Vec<MenuItem>,
    ) -> Option<Menu> {
        answers.first_mut()?.hint = "y".to_owned();
        answers.push(MenuItem::new(self.language.pick("Not now", "暂不"), Choice::Close).hint("n"));
        Some(Menu::question(self.with_titles(title), body, answers))
    }

    pub(super) fn handle_menu_key(&mut self, event: KeyEvent, action: Option<Action>) {
        let steps = action.and_then(|action| self.vertical_steps(action));
        let Some(Dialog::Menu(menu)) = &mut self.dialog else { return };
        let (key, cursor) = (Key::of(event), menu.cursor);
        match (event.code, key.modifiers) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => self.dialog = None,
            (KeyCode::Enter, _) => self.choose(cursor),
            (KeyCode::Backspace, _) => menu.retype(|typed| _ = typed.pop()),
            (KeyCode::Char(typed), KeyModifiers::NONE) if menu.typed.is_some() => {
                menu.retype(|text| text.push(typed))
            }
            (KeyCode::Char(' '), _) => menu.page += 1,
            _ => match (
                menu.shown().iter().position(|item| menu.typed.is_none() && item.hint == key.to_string()),
                steps,
            ) {
                (Some(answer), _) => self.choose(answer),
                (None, Some(steps)) => menu.step(steps),
                (None, None) if action == Some(Action::Quit) => self.dialog = None,
                (None, None) => {}
            },
        }
    }

    pub(super) fn choose(&mut self, at: usize) {
        let Some(Dialog::Menu(menu)) = &self.dialog else { return };
        let Some(choice) = menu.shown().get(at).map(|item| item.choice.clone()) else { return };
        let typed = menu.typed.clone().unwrap_or_default();
        self.dialog = None;
        match choice {
            Choice::Act(action) => self.act(action),
            Choice::Begin(command) => self.begin(command),
            Choice::Request(command) => self.send_on(command),
            Choice::ApproveDespite(warned) => self.work(Job::Write(Write::ApproveDespite(warned))),
            Choice::Type(purpose) => self.start_typing(purpose),
            Choice::Perform(decision) => self.perform(decision),
            Choice::AssignTyped(task) => self.perform(Decision::Assign(task, Some(typed.trim().into()))),
            Choice::Owner(owner) => self.kanban.filter.owner = owner,
            Choice::State(state) => self.kanban.filter.state = state,
            Choice::TimelineRole(role) => {
                self.filter_timeline(TimelineFilter { role, ..self.timeline.filter.clone() })
            }
            Choice::TimelineTask(task) => {
                self.filter_timeline(TimelineFilter { task, ..self.timeline.filter.clone() })
            }
            Choice::File(file) => {
                if let Some(diff_view) = self.diff_view_mut() {
                    diff_view.jump_to_file(file);
                }
            }
            Choice::Clone(id) => self.ask_about_clone(&id),
            Choice::Edit(place) => self.edit(place),
            Choice::Read(place) => self.open_reading(Some(place)),
            Choice::Terminal(job) => self.ask_of_tmux(job),
            Choice::Close => {}
        }
        self.kanban.arrange(&self.snapshot.board);
    }
}
