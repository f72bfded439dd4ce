//! Which roles may be handed a task that has no owner.

use super::{CheckedBoard, Duty};
use crate::board::{RoleName, State, Task};
use crate::phrase::{Phrase, listed, phrase};

/// Why a role is not handed a task.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Obstacle<'a> {
    /// The role's duty is not to implement, or its card does not let it start a task.
    NotImplementer,
    MayNotChange(&'a str),
    /// The task names no files, and the role's folders do not exist, so it could change none of the code.
    OwnsNothing,
}

impl CheckedBoard {
    /// Tells whether this role may be handed the task, if the task has no owner.
    pub fn can_take(&self, name: &RoleName, task: &Task) -> bool {
        self.obstacle(name, task).is_none()
    }

    fn obstacle<'a>(&self, name: &RoleName, task: &'a Task) -> Option<Obstacle<'a>> {
        let states = self.team.role(name).and_then(|role| role.states.as_ref());
        if self.team.duty(name) != Duty::Implementer
            || states.is_some_and(|states| !states.contains(&State::InProgress))
        {
            return Some(Obstacle::NotImplementer);
        }
        if task.files.is_empty() {
            return self.team.owns_nothing_that_exists(name).then_some(Obstacle::OwnsNothing);
        }
        let is_beyond = |path: &&String| self.team.is_grant(&self.board, name, path);
        self.team.role(name).and(task.files.iter().find(is_beyond)).map(|path| Obstacle::MayNotChange(path))
    }

    /// Returns why a task will wait until the PM gives it an owner.
    pub fn why_nobody_takes(&self, task: &Task) -> Option<Phrase> {
        if task.owner.is_some() || !matches!(task.state, State::Ready | State::Rejected) {
            return None;
        }
        self.team.agents().next()?;
        let (mut reasons, mut without_folders) = (Vec::new(), Vec::new());
        for name in self.team.agents().map(|role| &role.name) {
            match self.obstacle(name, task)? {
                Obstacle::NotImplementer => {}
                Obstacle::MayNotChange(path) => {
                    reasons.push(phrase!("{name} may not change {path}", "{name} 不能修改 {path}"));
                }
                Obstacle::OwnsNothing => without_folders.push(name),
            }
        }
        if !without_folders.is_empty() {
            let names = listed(without_folders);
            reasons.push(phrase!("the folders of {names} do not exist", "{names} 的目录不存在"));
        } else if reasons.is_empty() {
            reasons.push(phrase!("no role is an implementer", "没有负责实现的角色"));
        }
        let Phrase { english, chinese } = Phrase::joined(&reasons, ", ", "，");
        Some(phrase!("needs an owner: {english}", "需要指派负责人：{chinese}"))
    }
}
