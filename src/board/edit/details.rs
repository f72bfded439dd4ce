//! Plans a [`TaskEdit`], one part after another.

use super::PartialPlan;
use crate::board::{EditError, TaskEdit, TaskPart};

impl PartialPlan<'_> {
    pub(super) fn edit(mut self, edit: &TaskEdit) -> Result<Self, EditError> {
        let place = self.task()?.place.clone();
        let about = |part: TaskPart| {
            let place = place.clone();
            move |error| match error {
                EditError::WouldMisread { .. } => EditError::CannotHold { part, place },
                other => other,
            }
        };
        if let Some(position) = &edit.position {
            self.move_beside(position)?;
        }
        if let Some(owner) = &edit.owner {
            self.set_owner(owner.as_ref()).map_err(about(TaskPart::Owner))?;
        }
        if let Some(priority) = edit.priority {
            self.set_priority(priority).map_err(about(TaskPart::Priority))?;
        }
        if let Some(ids) = &edit.depends_on {
            self.set_dependencies(ids).map_err(about(TaskPart::Dependencies))?;
        }
        if let Some(files) = &edit.files {
            self.set_files(files).map_err(about(TaskPart::Files))?;
        }
        if let Some(criteria) = &edit.criteria {
            self.set_criteria(criteria).map_err(about(TaskPart::Criteria))?;
        }
        // The title comes last, since a generated ID changes with it.
        if let Some(title) = &edit.title {
            self.set_title(title).map_err(about(TaskPart::Title))?;
        }
        Ok(self)
    }
}
