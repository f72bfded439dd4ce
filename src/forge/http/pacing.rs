//! Remembers what a forge has said about how often it may be asked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::Answer;

/// GitHub asks for this pause after a refusal that names none, and for a longer one each time.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_mins(1);
/// No limit lasts longer, so a later time comes from a wrong clock.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);
const MOST_CACHED_BYTES: usize = 16 << 20;

/// A connection lasts for one look at the forge, and limits and ETags have to outlast it.
static BY_API: Mutex<BTreeMap<String, Pacing>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Default)]
pub struct Pacing(Arc<Mutex<Memory>>);

#[derive(Default)]
struct Memory {
    not_before: Option<Timestamp>,
    refusals_in_a_row: u32,
    last_change: Option<Instant>,
    /// The answers that came with an ETag, by address.
    answers: BTreeMap<String, Answer>,
}

impl Pacing {
    pub fn of(api: &str) -> Self {
        BY_API.lock().unwrap_or_else(PoisonError::into_inner).entry(api.to_owned()).or_default().clone()
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn not_before(&self) -> Option<Timestamp> {
        self.memory().not_before.filter(|time| *time > Timestamp::now())
    }

    /// Notes the pause that an answer asks for, and returns its end if the request was turned away for it.
    pub fn note_limits(&self, answer: &Answer) -> Option<Timestamp> {
        let named = named_pause(answer);
        let is_refusal = match answer.status {
            429 => true,
            403 => named.is_some() || String::from_utf8_lossy(&answer.body).contains("rate limit"),
            503 => named.is_some(),
            _ => false,
        };
        let mut memory = self.memory();
        let growing = FIRST_PAUSE * (1 << memory.refusals_in_a_row.min(6));
        memory.refusals_in_a_row = if is_refusal { memory.refusals_in_a_row + 1 } else { 0 };
        let pause = named.or(is_refusal.then_some(growing))?;
        memory.not_before =
            Timestamp::now().checked_add(pause.clamp(SignedDuration::ZERO, LONGEST_PAUSE)).ok();
        memory.not_before.filter(|_| is_refusal)
    }

    /// Waits until `gap` has passed since the last request that changed something.
    pub fn space_changes(&self, gap: Duration) {
        let last = self.memory().last_change;
        std::thread::sleep(last.map_or(Duration::ZERO, |last| gap.saturating_sub(last.elapsed())));
        self.memory().last_change = Some(Instant::now());
    }

    pub fn cached(&self, url: &str) -> Option<Answer> {
        self.memory().answers.get(url).cloned()
    }

    pub fn cache(&self, url: &str, answer: &Answer) {
        let answers = &mut self.memory().answers;
        if answers.values().map(|answer| answer.body.len()).sum::<usize>() > MOST_CACHED_BYTES {
            answers.clear();
        }
        answers.insert(url.to_owned(), answer.clone());
    }
}

/// Times are measured from the answer's own date, since this machine's clock may differ from the forge's.
fn named_pause(answer: &Answer) -> Option<SignedDuration> {
    let date = |text: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let now = answer.header("date").and_then(date).unwrap_or_else(Timestamp::now);
    if let Some(after) = answer.header("retry-after") {
        let seconds = after.parse().ok().map(SignedDuration::from_secs);
        return seconds.or_else(|| Some(date(after)?.duration_since(now)));
    }
    let reset =
        answer.header("x-ratelimit-reset").filter(|_| answer.header("x-ratelimit-remaining") == Some("0"))?;
    Some(Timestamp::from_second(reset.parse().ok()?).ok()?.duration_since(now))
}
