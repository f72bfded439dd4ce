//! A board's tasks, in board order.

use std::ops::Index;
use std::sync::Arc;

use super::Task;

type Iter<'a> = std::iter::Map<std::slice::Iter<'a, Arc<Task>>, fn(&Arc<Task>) -> &Task>;

/// Most tasks are exactly what one card says. The board then shares the card's task, and so does each later reading
/// that finds the card unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tasks(Vec<Arc<Task>>);

impl Tasks {
    pub fn iter(&self) -> Iter<'_> {
        self.0.iter().map(Arc::as_ref)
    }

    pub fn get(&self, at: usize) -> Option<&Task> {
        self.0.get(at).map(Arc::as_ref)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Vec<Arc<Task>>> for Tasks {
    fn from(tasks: Vec<Arc<Task>>) -> Self {
        Self(tasks)
    }
}

impl Index<usize> for Tasks {
    type Output = Task;

    fn index(&self, at: usize) -> &Task {
        &self.0[at]
    }
}

impl<'a> IntoIterator for &'a Tasks {
    type Item = &'a Task;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}
