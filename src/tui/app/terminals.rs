//! The keys for agents in terminals of their own: starting a program, linking a pane, and going there.

use std::path::{Path, PathBuf};

use unicode_width::UnicodeWidthStr;

use super::{App, Dialog};
use crate::board::RoleName;
use crate::config::Vendor;
use crate::error::Error;
use crate::ops::{OpenRequest, Opened, PaneChoice};
use crate::phrase::{listed, phrase, say};
use crate::rules::attention::Need;
use crate::store::terminals::{LinkOrigin, Terminal};
use crate::tui::actions::{Action, Context};
use crate::tui::message::{Job, TerminalJob, TerminalNews};
use crate::tui::state::field::Purpose;
use crate::tui::state::menu::{Choice, Menu, MenuItem};

impl App {
    /// Returns the role of the selected pane, or of the inbox's selected entry.
    fn selected_role(&self) -> Option<&RoleName> {
        if self.context() == Context::Agents {
            return self.panes.selected();
        }
        match self.selected_need()? {
            Need::Waiting { role, .. } | Need::Quiet { role, .. } => Some(role),
            Need::RoleQuestion(question) => Some(&question.role),
            Need::Question { by, .. } => by.as_ref(),
            _ => self.task()?.owner.as_ref(),
        }
    }

    pub(super) fn selected_terminal(&self) -> Option<&Terminal> {
        self.snapshot.terminal(self.selected_role()?)
    }

    /// Returns `None` for an action that is not about an agent's terminal.
    pub(super) fn offers_for_terminal(&self, action: Action) -> Option<bool> {
        let can_open = |role: &RoleName| {
            self.is_in_tmux
                && !self.snapshot.is_stopped(role)
                && self.snapshot.terminal(role).is_none()
                && self.panes.activity.live_runs_of(role).next().is_none()
        };
        let link = || self.selected_terminal().map(|terminal| &terminal.link);
        Some(match action {
            Action::OpenProgram => self.selected_role().is_some_and(can_open),
            Action::OpenTeam => self.panes.names.iter().any(can_open),
            Action::Attach => {
                self.selected_role().is_some()
                    && link().is_none_or(|link| link.origin != LinkOrigin::Launched)
            }
            Action::Jump => link().is_some_and(|link| link.pane.is_some()),
            // A question in words can be answered by a message, and a prompt only in its pane.
            Action::Answer if let Some(Need::Waiting { role, .. }) = self.selected_need() => self
                .panes
                .screen_of(role)
                .is_some_and(|screen| !screen.offers_a_choice() && screen.input_line().is_some()),
            _ => return None,
        })
    }

    pub(super) fn act_on_terminal(&mut self, action: Action) {
        let open = |role| TerminalJob::Open(OpenRequest { role, fallback: None });
        match (action, self.selected_role().cloned()) {
            (Action::OpenProgram | Action::OpenTeam, Some(role)) if !self.is_in_tmux => {
                let exec = format!("helmroom exec {role} --here");
                self.fail(
                    Error::failed(phrase!("the control room is not in tmux", "控制室不在 tmux 中")).hint(
                        phrase!(
                            "Start it in tmux, or run `{exec}` in another terminal.",
                            "请在 tmux 中打开控制室，或在另一个终端运行 `{exec}`。"
                        ),
                    ),
                );
            }
            (Action::OpenTeam, Some(_)) => self.ask_of_tmux(open(None)),
            (Action::OpenProgram, Some(role)) => self.ask_of_tmux(open(Some(role))),
            (Action::Attach, Some(role)) => self.ask_of_tmux(TerminalJob::ListPanes(role)),
            (Action::Answer, Some(role)) if self.offers(action) => self.start_typing(Purpose::Tell(role)),
            (_, Some(role)) => self.ask_of_tmux(TerminalJob::Jump(role)),
            (_, None) => self.tell(phrase!("No role is selected", "没有选中角色")),
        }
    }

    pub(super) fn ask_of_tmux(&mut self, job: TerminalJob) {
        self.work(Job::Terminal(job, self.snapshot.clone()));
    }

    pub(super) fn take_terminal_news(&mut self, news: TerminalNews) {
        let menu = match news {
            TerminalNews::Done(None) => return,
            TerminalNews::Done(Some(summary)) => return self.tell(summary),
            TerminalNews::Opened(_, Opened::Panes { summary, skipped }) if skipped.is_empty() => {
                return self.tell(summary);
            }
            TerminalNews::Opened(_, Opened::Panes { summary, skipped }) => {
                let heading =
                    say!(self.language, "{}. Left out:", "{}。未打开：", summary.get(self.language));
                let reasons = skipped.iter().map(|why| format!("· {}", why.get(self.language)));
                Menu::question(
                    self.language.pick("The team", "团队"),
                    [heading].into_iter().chain(reasons).collect(),
                    vec![MenuItem::new(self.language.pick("OK", "知道了"), Choice::Close)],
                )
            }
            TerminalNews::Opened(request, Opened::NeedsProgram { roles, installed }) => {
                self.program_menu(&request, &roles, &installed)
            }
            TerminalNews::Panes(_, panes) if panes.is_empty() => {
                return self.tell(phrase!("tmux has no other pane", "tmux 中没有其他窗格"));
            }
            TerminalNews::Panes(role, panes) => self.pane_menu(&role, &panes),
        };
        self.dialog.get_or_insert(Dialog::Menu(menu));
    }

    fn program_menu(&self, request: &OpenRequest, roles: &[RoleName], installed: &[Vendor]) -> Menu {
        let item = |vendor: &Vendor| {
            let request = OpenRequest { fallback: Some(*vendor), ..request.clone() };
            MenuItem::new(vendor.key(), Choice::Terminal(TerminalJob::Open(request)))
        };
        let title = say!(self.language, "Which program for {}?", "{} 用哪个程序？", listed(roles));
        Menu::list(title, installed.iter().map(item).collect())
    }

    fn pane_menu(&self, role: &RoleName, panes: &[PaneChoice]) -> Menu {
        let column = |cell: fn(&PaneChoice) -> &str, pane: &PaneChoice| {
            let widest = panes.iter().map(|other| cell(other).width()).max().unwrap_or_default();
            format!("{}{}", cell(pane), " ".repeat(widest + 2 - cell(pane).width()))
        };
        let item = |pane: &PaneChoice| {
            let cells = column(|pane| &pane.place, pane) + &column(|pane| &pane.program, pane);
            let attach = Choice::Terminal(TerminalJob::Attach(role.clone(), pane.id.clone()));
            MenuItem::new(cells + &short_folder(&pane.folder), attach)
                .hint(pane.linked_to.as_ref().map(|linked| format!("= {linked}")).unwrap_or_default())
        };
        let unlink = self.snapshot.terminal(role).map(|_| {
            let label = say!(self.language, "Unlink {role}", "解除 {role} 的关联");
            MenuItem::new(label, Choice::Terminal(TerminalJob::Detach(role.clone())))
        });
        let title = say!(self.language, "Link {role} to a pane", "把 {role} 关联到窗格");
        // Enter alone must not take a pane from another role.
        let (free, linked): (Vec<_>, Vec<_>) = panes.iter().partition(|pane| pane.linked_to.is_none());
        Menu::list(
            title,
            free.into_iter().map(item).chain(unlink).chain(linked.into_iter().map(item)).collect(),
        )
    }
}

/// Returns the folder's name with that of its parent, which tell the folders of panes apart.
fn short_folder(folder: &Path) -> String {
    match folder.components().count() {
        count @ 4.. => format!("…/{}", folder.components().skip(count - 2).collect::<PathBuf>().display()),
        _ => folder.display().to_string(),
    }
}
