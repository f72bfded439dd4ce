//! Keeps patrol's latest alerts, since most readings find the board and the ledger as the one before left them.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::board::Board;
use crate::rules::Team;
use crate::rules::ledger_state::LedgerState;
use crate::rules::patrol::{self, Alert};

#[derive(Debug, Default)]
pub struct LastInspection(Mutex<Option<Inspection>>);

/// A value cannot change at an address that a weak pointer holds, so the address stands for the value.
#[derive(Debug)]
struct Inspection {
    board: Weak<Board>,
    ledger_state: Weak<LedgerState>,
    config_text: Option<Arc<str>>,
    alerts: Vec<Alert>,
}

impl LastInspection {
    /// `team` follows from the other three.
    pub fn alerts(
        &self,
        board: &Arc<Board>,
        ledger_state: &Arc<LedgerState>,
        config_text: &Option<Arc<str>>,
        team: &Team,
    ) -> Vec<Alert> {
        let (weak_board, weak_state) = (Arc::downgrade(board), Arc::downgrade(ledger_state));
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| {
            !last.board.ptr_eq(&weak_board)
                || !last.ledger_state.ptr_eq(&weak_state)
                || last.config_text != *config_text
        });
        let inspect = || Inspection {
            board: weak_board,
            ledger_state: weak_state,
            config_text: config_text.clone(),
            alerts: patrol::inspect(board, team, ledger_state),
        };
        last.get_or_insert_with(inspect).alerts.clone()
    }
}
