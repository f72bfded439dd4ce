//! The keys that run the team: the supervisor, its agents, plans and merges.

use super::{App, Dialog, Tab};
use crate::board::TaskId;
use crate::board::{State, Task};
use crate::error::{Error, Result};
use crate::ops::Retry;
use crate::ops::background::{BackgroundCommand, Report};
use crate::phrase::{Phrase, phrase, say};
use crate::rules::Duty;
use crate::rules::attention::Need;
use crate::rules::late_change::LateChange;
use crate::rules::running::{Notice, paused_login, without_pointer_to_details};
use crate::runtime::agent::Usage;
use crate::runtime::failure;
use crate::store::journal::{RefusalCause, Run, short_count};
use crate::store::sync::Runner;
use crate::tui::actions::Action;
use crate::tui::decision::Decision;
use crate::tui::message::{Effect, Job};
use crate::tui::state::field::Purpose;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

/// A budget is raised by what the task has used, but at least by this much.
const SMALLEST_RAISE: u64 = 50_000;
/// The detail view has the whole error.
const ERROR_LINES_IN_MENU: usize = 6;

impl App {
    pub fn is_supervised(&self) -> bool {
        self.panes.activity.supervision.is_some()
    }

    pub fn other_runner(&self) -> Option<&Runner> {
        self.summary.sync.as_ref()?.record.runner.as_ref()
    }

    /// Returns what the supervisor says that the task waits for. Its words for a paused login are part of the
    /// JSON of `run` and name no cause, so the cause is taken from the run that was refused.
    pub fn supervisor_wait(&self, task: &TaskId) -> Option<Phrase> {
        let activity = &self.panes.activity;
        let why = activity.supervision.as_ref()?.waits.get(task)?;
        let cause = self.snapshot.ledger_state.running.notices.iter().find_map(|notice| {
            notice.pauses.iter().find(|role| paused_login(role) == *why)?;
            let is_of_login = |run: &&Run| run.login.as_ref().is_some_and(|it| it.pause_key() == notice.key);
            let mut causes =
                activity.runs().rev().filter(is_of_login).filter_map(|run| Some(run.refusal?.cause));
            causes.find(|cause| cause.needs_the_pm())
        });
        Some(match cause {
            Some(RefusalCause::Credit) => phrase!("paused: no credit", "已暂停：额度用尽"),
            Some(RefusalCause::Login) => phrase!("paused: bad login", "已暂停：登录失效"),
            _ => why.clone(),
        })
    }

    fn selected_run(&self) -> Option<&Run> {
        self.panes.run(self.panes.cursor)
    }

    /// Returns `None` for an action that is not about running the team.
    pub(super) fn offers_for_team(&self, action: Action) -> Option<bool> {
        let (config, state) = (&self.snapshot.config, self.task().map(|task| task.state));
        Some(match action {
            Action::Run if self.is_supervised() => true,
            Action::Run | Action::Plan | Action::Merge | Action::Rehearse | Action::TakeOver
                if self.snapshot.is_team_stopped() =>
            {
                false
            }
            Action::Merge | Action::RollBack if self.summary.is_away => false,
            Action::Run => self.has_program_for(|_| true),
            Action::Plan => self.has_program_for(|duty| duty == Duty::Planner),
            Action::Import => config.remote().is_some(),
            Action::Doctor | Action::Rehearse | Action::Sync => true,
            Action::Pictures | Action::Try
                if self.task().is_some_and(|task| self.summary.answer(task).is_some()) =>
            {
                false
            }
            Action::Gather => state.is_some_and(|state| state.is_handed_in_or_approved()),
            Action::Merge => !self.tasks_for(action).is_empty(),
            Action::Pictures => {
                !config.screenshots().is_empty()
                    && state.is_some_and(|state| !matches!(state, State::Draft | State::Ready))
            }
            Action::Try => self.can_be_tried(),
            Action::RollBack => state == Some(State::Done),
            Action::ReleaseAll => self.snapshot.board.tasks.iter().any(|task| task.state == State::Draft),
            Action::Tell => self.panes.selected().is_some(),
            Action::Restart => {
                self.is_supervised() && self.selected_run().is_some_and(|run| run.ending.is_none())
            }
            Action::TakeOver => self.selected_run().is_some_and(|run| run.session.is_some()),
            Action::Brief => self.selected_run().is_some(),
            Action::SwitchLog => self.selected_run().is_some() || self.selected_terminal().is_some(),
            _ => return None,
        })
    }

    pub(super) fn direct(&mut self, action: Action) {
        let (role, task) = (self.panes.selected().cloned(), self.task_id());
        match (action, role, task) {
            (Action::Run, ..) if self.is_supervised() => self.confirm(
                BackgroundCommand::End,
                phrase!("Its agents end now. Their work is kept.", "所有 agent 会立即结束，工作都会保留。"),
            ),
            (Action::Run, ..) if let Some(runner) = self.other_runner() => {
                let at = runner.at.to_zoned_datetime(jiff::tz::TimeZone::system());
                let (name, at) = (&runner.name, at.strftime("%Y-%m-%d %H:%M"));
                let consequence = phrase!(
                    "{name} runs the team, and was last heard of at {at}. If it still runs, it ends at its next sync.",
                    "团队正由 {name} 运行，最后消息是在 {at}。若它仍在运行，会在下次同步时结束。"
                );
                self.confirm(BackgroundCommand::TakeTeamOver, consequence)
            }
            (Action::Run, ..) if !self.has_program_for(|_| true) => self.offer_settings(
                phrase!("No role has a program", "还没有角色设置了程序"),
                phrase!(
                    "helmroom has no agent to start. Choose or add a role, and give it a program.",
                    "helmroom 没有可以启动的 agent。请选择或添加一个角色，再设置它的程序。"
                ),
            ),
            (Action::Plan, ..) if !self.has_program_for(|duty| duty == Duty::Planner) => self.offer_settings(
                phrase!("The team has no planner", "团队里没有规划者"),
                phrase!(
                    "Add a role named planner, and give it a program.",
                    "请添加名为“规划者”的角色，并设置它的程序。"
                ),
            ),
            (Action::Run, ..) => self.send_on(BackgroundCommand::Start),
            (Action::Sync, ..) if self.snapshot.config.remote().is_none() => {
                self.dialog = self.remote_question().map(Dialog::Menu)
            }
            (Action::Sync, ..) => self.send_on(BackgroundCommand::Sync),
            (Action::Doctor, ..) => self.work(Job::Diagnose),
            (Action::Rehearse, ..) => self.send_on(BackgroundCommand::Rehearse),
            (Action::Import, ..) => self.start_typing(Purpose::Import),
            (Action::Plan, ..) => self.start_typing(Purpose::Plan),
            (Action::Gather, ..) if let Some(task) = self.task().cloned() => self.gather_evidence(&task),
            (Action::ReleaseAll, ..) => self.perform(Decision::Release(Vec::new())),
            (Action::Pictures, _, Some(task)) => self.open_gallery(task),
            (Action::Try, _, Some(task)) => self.try_task(task),
            (Action::RollBack, _, Some(task)) => self.ask_about_rollback(task),
            (Action::Tell, Some(role), _) => self.start_typing(Purpose::Tell(role)),
            (Action::Restart, Some(role), _) => self.send_on(BackgroundCommand::Restart(role)),
            (Action::TakeOver, Some(role), _) => {
                let task = self.selected_run().and_then(|run| run.task.clone());
                self.effects.push(if self.is_in_tmux {
                    Effect::Work(Job::TakeOverInTmux(role, task))
                } else {
                    Effect::Lend(BackgroundCommand::TakeOver(role, task))
                });
            }
            (Action::SwitchLog, ..) => {
                (self.panes.prefers_logs, self.panes.anchor) = (!self.panes.prefers_logs, None)
            }
            (Action::Brief, ..) => match self.selected_run().map(|run| run.id.clone()) {
                Some(run) => self.work(Job::Brief(run)),
                None => self.show_brief(None),
            },
            _ => {}
        }
    }

    fn has_program_for(&self, is_wanted: impl Fn(Duty) -> bool) -> bool {
        self.snapshot.config.runnable_roles().any(|role| is_wanted(role.duty()))
    }

    fn offer_settings(&mut self, lack: Phrase, advice: Phrase) {
        let language = self.language;
        let open = MenuItem::new(
            language.pick("Open the team settings", "打开团队设置"),
            Choice::Act(Action::Settings),
        );
        self.dialog = self
            .question(lack.get(language), vec![advice.get(language).to_owned()], vec![open])
            .map(Dialog::Menu);
    }

    pub(super) fn show_brief(&mut self, brief: Option<String>) {
        match brief {
            Some(text) => self.show_text(self.language.pick("Brief", "简报"), vec![text]),
            None => self.tell(phrase!("It has not been given a brief", "它还没有收到过简报")),
        }
    }

    /// The text does not replace a dialog that was opened while it was being read.
    pub(super) fn show_text(&mut self, title: &'static str, lines: Vec<String>) {
        self.dialog.get_or_insert_with(|| Dialog::Text { title, text: lines.join("\n"), scroll: 0 });
    }

    /// What helmroom.yaml would run is shown before it first runs.
    pub(super) fn send_on(&mut self, command: BackgroundCommand) {
        let commands = self.snapshot.requested_commands();
        if self.snapshot.ledger_state.running.is_allowed || commands.is_empty() {
            return self.begin(command);
        }
        let yes = MenuItem::new(self.language.pick("Run them", "运行"), Choice::Begin(command));
        let title = self
            .language
            .pick("Run what helmroom.yaml says on this machine?", "在本机运行 helmroom.yaml 中的命令？");
        self.dialog = self.question(title, commands, vec![yes]).map(Dialog::Menu);
        self.work(Job::FindCautions);
    }

    fn ask_about_rollback(&mut self, task: TaskId) {
        let language = self.language;
        let title = say!(language, "Roll back {task}?", "回滚 {task}？");
        let body = say!(
            language,
            "A new commit reverts it, and it is reopened. Its agent reads your reason, if you give one.",
            "会用一个新提交撤回它，并重新打开任务。若写明理由，它的 agent 会看到。"
        );
        let answers = vec![
            MenuItem::new(
                language.pick("Roll back with no reason", "直接回滚，不写理由"),
                Choice::Begin(BackgroundCommand::RollBack(task.clone(), None)),
            ),
            MenuItem::new(
                language.pick("Give the reason, and roll back", "写明理由后回滚"),
                Choice::Type(Purpose::RollBack(task)),
            )
            .hint("r"),
        ];
        self.dialog = self.question(&title, vec![body], answers).map(Dialog::Menu);
    }

    pub(super) fn confirm(&mut self, command: BackgroundCommand, consequence: Phrase) {
        let (what, body) =
            (command.name().get(self.language).to_owned(), vec![consequence.get(self.language).to_owned()]);
        let title = what.clone() + self.language.pick("?", "？");
        self.dialog = self
            .question(&title, body, vec![MenuItem::new(what, Choice::Request(command))])
            .map(Dialog::Menu);
    }

    pub(super) fn begin(&mut self, command: BackgroundCommand) {
        if let BackgroundCommand::Try(task) = command {
            self.begin_trying(task);
        } else if !self.commands.contains(&command) {
            self.commands.push(command.clone());
            self.work(Job::Background(command));
        }
    }

    pub(super) fn take_report(&mut self, command: &BackgroundCommand, outcome: Result<Report>) {
        self.commands.retain(|going| going != command);
        if let (BackgroundCommand::RollBack(task, _), Ok(_)) = (command, &outcome)
            && let Some(key) = Purpose::RollBack(task.clone()).draft_key()
        {
            self.clear_draft_text(&key);
        }
        match (command, outcome) {
            (_, Err(error)) => self.fail(error),
            (BackgroundCommand::Rehearse, Ok(report)) => self.show_diagnoses(report.diagnoses),
            (BackgroundCommand::Plan(_), Ok(plan)) => {
                if let Some(key) = Purpose::Plan.draft_key() {
                    self.clear_draft_text(&key);
                }
                // A view never changes under somebody who is reading or typing.
                if self.dialog.is_none() && self.detail.is_none() && self.tab == Tab::Board {
                    self.show(Tab::Plan);
                    self.plan.select(plan.drafts.first());
                }
                let (one, all) = (self.keymap.label(Action::Release), self.keymap.label(Action::ReleaseAll));
                self.effects.push(Effect::Bell);
                self.tell(phrase!(
                    "The drafts are in: {one} releases one, {all} all",
                    "草稿已生成：{one} 发布一个，{all} 全部发布"
                ));
            }
            (_, Ok(report)) if report.warnings.is_empty() => self.tell(report.summary),
            // The footer has no room for warnings.
            (_, Ok(report)) => self.fail(Error::failed(Phrase::from_fn(|language| {
                let lines = [&report.summary].into_iter().chain(&report.warnings);
                lines.map(|line| line.get(language)).collect::<Vec<_>>().join("\n")
            }))),
        }
    }

    pub fn shown_late_change(&self) -> Option<&LateChange> {
        let mut needs =
            self.selected_need().map_or_else(|| self.inbox.needs().collect(), |need| vec![need]).into_iter();
        needs.find_map(|need| if let Need::LateChange(change) = need { Some(change) } else { None })
    }

    pub fn shown_notice(&self) -> Option<&Notice> {
        match self.selected_need() {
            Some(Need::Notice(notice)) => Some(notice),
            Some(_) => None,
            None => self
                .inbox
                .needs()
                .find_map(|need| if let Need::Notice(notice) = need { Some(notice) } else { None }),
        }
    }

    pub fn failure_report(&self, task: &Task) -> Option<String> {
        let report = failure::report(&self.snapshot, task, self.panes.activity.runs_on(&task.id))?;
        Some(report.get(self.language).to_owned())
    }

    /// Tells whether the key that answers would list what can be done about a failure.
    pub fn answers_escalation(&self) -> bool {
        self.task().is_some_and(|task| self.snapshot.escalation(task).is_some())
            && !matches!(self.selected_need(), Some(Need::Question { .. }))
    }

    pub(super) fn escalation_menu(&self, task: &Task) -> Option<Menu> {
        let (language, id) = (self.language, &task.id);
        let why = without_pointer_to_details(self.snapshot.escalation(task)?, id);
        let output = failure::last_error(self.panes.activity.runs_on(id)).map(|error| error.get(language));
        let output: Vec<&str> = output.unwrap_or_default().lines().skip(1).collect();
        let end = &output[output.len().saturating_sub(ERROR_LINES_IN_MENU)..];
        let mut report: Vec<String> = why.lines().chain(end.iter().copied()).map(str::to_owned).collect();
        let retry = |retry: Retry| Choice::Perform(Decision::Retry(id.clone(), retry));
        let raise =
            Usage::of(self.panes.activity.runs_on(id)).map(|usage| usage.tokens().max(SMALLEST_RAISE));
        let mut items = vec![
            MenuItem::new(
                say!(language, "Retry, with a hint", "重试，并给出提示"),
                Choice::Type(Purpose::Retry(id.clone())),
            )
            .hint("r"),
        ];
        if let Some((adds, grant)) = self.grant_offer(task) {
            report.insert(0, adds);
            items.push(grant.hint("g"));
        }
        items.extend(raise.map(|more| {
            let label =
                say!(language, "Retry with {} more tokens", "增加 {} tokens 后重试", short_count(more));
            MenuItem::new(label, retry(Retry { more_tokens: Some(more), ..Retry::default() })).hint("b")
        }));
        let others = self
            .snapshot
            .config
            .runnable_roles()
            .filter(|role| role.duty() == Duty::Implementer && !task.is_owned_by(&role.name));
        items.extend(others.enumerate().map(|(nth, role)| {
            let label = say!(language, "Reassign to {}", "改派给 {}", role.name);
            MenuItem::new(label, retry(Retry { owner: Some(role.name.clone()), ..Retry::default() }))
                .hint((nth + 1).to_string())
        }));
        items.push(
            MenuItem::new(
                say!(language, "Cancel the task", "取消任务"),
                Choice::Perform(Decision::Set(id.clone(), State::Cancelled)),
            )
            .hint("c"),
        );
        Some(Menu::question(format!("{id} {}", task.title), report, items))
    }
}
