//! Calls a forge's JSON API: its token, redirects, pages, ETags, limits and retries.

mod pacing;
mod transport;

use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request, Uri};

use self::pacing::Pacing;
pub use self::transport::Answer;
use self::transport::{Keep, Transport};
use super::token::{TOKEN_VARIABLE, Token};
use super::{ForgeError, ForgeResult};
use crate::error::Error;
use crate::phrase::phrase;
use crate::{printable, secrets};

/// A request that can safely be repeated is tried again after each of these pauses.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A longer wait is left to the caller.
const LONGEST_SLEEP: Duration = Duration::from_secs(2);
const MOST_REDIRECTS: usize = 5;
pub const MOST_PAGES: usize = 200;
const LONGEST_MESSAGE: usize = 300;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Returns text as one part of a path, or as a value in a query.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// What differs between the forges' APIs.
pub struct Dialect {
    /// The word before the token in `Authorization`.
    pub scheme: &'static str,
    pub headers: &'static [(&'static str, &'static str)],
    /// The query that asks for the largest page.
    pub page_size: &'static str,
    /// The pause that the forge asks for between two changes.
    pub change_gap: Duration,
}

pub struct Api {
    /// Paths are added to this address, and only its origin gets the token.
    base: String,
    token: Token,
    dialect: &'static Dialect,
    transport: Transport,
    pacing: Pacing,
}

struct Call<'a> {
    method: Method,
    body: Option<&'a Value>,
    keep: Keep,
    is_repeatable: bool,
}

const READ: Call = Call { method: Method::GET, body: None, keep: Keep::All, is_repeatable: true };

impl Api {
    pub fn new(base: String, token: Token, dialect: &'static Dialect) -> Self {
        Self { pacing: Pacing::of(&base), base, token, dialect, transport: Transport::new() }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<T> {
        self.parse(&self.send(&self.url(path), &READ)?)
    }

    /// Returns `None` for what does not exist, or is not shown to this token.
    pub fn get_if_shown<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<Option<T>> {
        let answer = self.send(&self.url(path), &READ)?;
        if matches!(answer.status, 403..=405) { Ok(None) } else { self.parse(&answer).map(Some) }
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<Vec<T>> {
        self.pages(path, |page: Vec<T>| page, |_| false)
    }

    /// Reads page after page, until there is no other or one holds an item that `is_last`.
    pub fn pages<Page: DeserializeOwned, T>(
        &self,
        path: &str,
        items_of: impl Fn(Page) -> Vec<T>,
        is_last: impl Fn(&T) -> bool,
    ) -> ForgeResult<Vec<T>> {
        let first = format!(
            "{}{}{}",
            self.url(path),
            if path.contains('?') { '&' } else { '?' },
            self.dialect.page_size
        );
        let (mut url, mut items) = (first.clone(), Vec::new());
        for number in 1..=MOST_PAGES {
            let answer = self.send(&url, &READ)?;
            let page = items_of(self.parse(&answer)?);
            let is_end = page.is_empty() || page.iter().any(&is_last);
            items.extend(page);
            let total = answer.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
            url = match next_link(&answer) {
                _ if is_end => return Ok(items),
                Some(link) if self.is_own(link) => link.to_owned(),
                // Gitea names itself by its public address in links, and gives some lists only a count.
                Some(_) => format!("{first}&page={}", number + 1),
                None if total.is_some_and(|total| total > items.len()) => {
                    format!("{first}&page={}", number + 1)
                }
                None => return Ok(items),
            };
        }
        Err(self.too_many_pages())
    }

    /// Returns the end of a log, if the forge still has it.
    pub fn log(&self, path: &str) -> ForgeResult<Option<String>> {
        let answer = self.send(&self.url(path), &Call { keep: Keep::End, ..READ })?;
        Ok(answer.is_success().then(|| self.without_token(&String::from_utf8_lossy(&answer.body))))
    }

    /// Posts a question, which changes nothing, to a whole address.
    pub fn query<T: DeserializeOwned>(&self, url: &str, body: &Value) -> ForgeResult<T> {
        self.parse(&self.send(url, &Call { method: Method::POST, body: Some(body), ..READ })?)
    }

    /// Asks for a change, and returns the answer even if it is a refusal. Only a `PATCH` is ever repeated.
    pub fn change(&self, method: Method, path: &str, body: &Value) -> ForgeResult<Answer> {
        self.check_not_paused()?;
        self.pacing.space_changes(self.dialect.change_gap);
        let is_repeatable = method == Method::PATCH;
        self.send(&self.url(path), &Call { method, body: Some(body), keep: Keep::All, is_repeatable })
    }

    pub fn check_not_paused(&self) -> ForgeResult<()> {
        self.pacing.not_before().map_or(Ok(()), |time| Err(ForgeError::NotBefore(time)))
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> ForgeResult<T> {
        if !answer.is_success() {
            return Err(self.refusal(answer));
        }
        serde_json::from_slice(&answer.body).map_err(|error| self.not_understood(&error.to_string()))
    }

    /// Returns the reason that the forge gives for a refusal, on one safe line.
    pub fn message(&self, answer: &Answer) -> String {
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten().map(|error| &error["message"]);
        let said: Vec<_> = [&body["message"]].into_iter().chain(details).filter_map(Value::as_str).collect();
        self.quoted(&format!("{} {}", answer.status, said.join(": ")))
    }

    pub fn not_understood(&self, reason: &str) -> ForgeError {
        let (base, reason) = (&self.base, self.quoted(reason));
        let cause = phrase!("cannot use the answer of {base}: {reason}", "无法使用 {base} 的应答：{reason}");
        ForgeError::Failed(
            Error::failed(cause)
                .hint(phrase!("Check `forge.kind` and `forge.url`.", "请检查 `forge.kind` 和 `forge.url`。")),
        )
    }

    pub fn too_many_pages(&self) -> ForgeError {
        let base = &self.base;
        ForgeError::Failed(Error::failed(phrase!(
            "a list at {base} has more than {MOST_PAGES} pages",
            "{base} 上的列表超过了 {MOST_PAGES} 页"
        )))
    }

    pub fn refusal(&self, answer: &Answer) -> ForgeError {
        let (base, message) = (&self.base, self.message(answer));
        let error = Error::failed(phrase!("{base} answered: {message}", "{base} 的应答：{message}"));
        match answer.status {
            500.. => ForgeError::Unavailable(error),
            401 | 403 => ForgeError::Failed(error.hint(phrase!(
                "Set {TOKEN_VARIABLE} to a token that may write to the repository.",
                "请把 {TOKEN_VARIABLE} 设为对该仓库有写权限的令牌。"
            ))),
            404 => ForgeError::Failed(error.hint(phrase!(
                "Check `forge.kind` and `forge.url`, and that the token may see the repository.",
                "请检查 `forge.kind` 和 `forge.url`，并确认令牌有权访问该仓库。"
            ))),
            _ => ForgeError::Failed(error),
        }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.base)
    }

    fn is_own(&self, url: &str) -> bool {
        origin(url).is_some_and(|other| Some(other) == origin(&self.base))
    }

    fn without_token(&self, text: &str) -> String {
        text.replace(self.token.reveal(), secrets::HIDDEN)
    }

    fn quoted(&self, text: &str) -> String {
        let text = secrets::redact(&self.without_token(text));
        printable::line(text.trim()).chars().take(LONGEST_MESSAGE).collect()
    }

    /// Sends a request, and again after a passing failure if that is safe.
    fn send(&self, url: &str, call: &Call) -> ForgeResult<Answer> {
        self.check_not_paused()?;
        let mut pauses = RETRY_PAUSES.into_iter().filter(|_| call.is_repeatable);
        loop {
            let (error, least_pause) = match self.follow_redirects(url, call) {
                Ok(answer) => match self.pacing.note_limits(&answer) {
                    Some(time) => {
                        let wait =
                            Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
                        (ForgeError::NotBefore(time), wait)
                    }
                    None if answer.status >= 500 => (self.refusal(&answer), Duration::ZERO),
                    None => return Ok(answer),
                },
                // A forge that has let one request time out would hold the caller up again.
                Err(error @ ureq::Error::Timeout(_)) => return Err(self.not_reached(&error)),
                Err(error) => (self.not_reached(&error), Duration::ZERO),
            };
            match pauses.next().filter(|_| !matches!(error, ForgeError::Failed(_))) {
                Some(pause) if least_pause <= LONGEST_SLEEP => std::thread::sleep(pause.max(least_pause)),
                _ => return Err(error),
            }
        }
    }

    fn not_reached(&self, error: &ureq::Error) -> ForgeError {
        let (base, reason) = (&self.base, self.quoted(&error.to_string()));
        match error {
            ureq::Error::BodyExceedsLimit(_) | ureq::Error::TooManyRedirects => self.not_understood(&reason),
            _ => ForgeError::Unavailable(Error::failed(phrase!(
                "cannot reach {base}: {reason}",
                "无法连接 {base}：{reason}"
            ))),
        }
    }

    /// Only a log is fetched from another origin, where GitHub keeps them.
    fn follow_redirects(&self, url: &str, call: &Call) -> Result<Answer, ureq::Error> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.send_once(&url, call)?;
            let is_redirect = match answer.status {
                307 | 308 => true,
                301..=303 => call.method == Method::GET,
                _ => false,
            };
            let next =
                answer.header("location").filter(|_| is_redirect).and_then(|target| resolved(&url, target));
            let is_as_secure = |next: &str| next.starts_with("https://") || self.base.starts_with("http://");
            match next {
                Some(next) if self.is_own(&next) || (call.keep == Keep::End && is_as_secure(&next)) => {
                    url = next
                }
                _ => return Ok(answer),
            }
        }
        Err(ureq::Error::TooManyRedirects)
    }

    fn send_once(&self, url: &str, call: &Call) -> Result<Answer, ureq::Error> {
        let mut request = Request::builder().method(call.method.clone()).uri(url);
        if self.is_own(url) {
            request =
                request.header("authorization", format!("{} {}", self.dialect.scheme, self.token.reveal()));
            for (name, value) in self.dialect.headers {
                request = request.header(*name, *value);
            }
        }
        if call.body.is_some() {
            request = request.header("content-type", "application/json");
        }
        let is_cacheable = call.method == Method::GET && call.keep == Keep::All;
        let cached = self.pacing.cached(url).filter(|_| is_cacheable);
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.header("etag")) {
            request = request.header("if-none-match", tag);
        }
        let mut answer = self.transport.send(request.body(call.body.map(Value::to_string))?, call.keep)?;
        // The query is left out, since the address of a log is signed there.
        tracing::debug!("{} {}: {}", call.method, url.split('?').next().unwrap_or_default(), answer.status);
        match cached {
            Some(cached) if answer.status == 304 => {
                // The limits are those of the new answer, and the content is that of the old one.
                for name in ["link", "x-total-count"] {
                    if let Some(value) = cached.headers.get(name) {
                        answer.headers.entry(name).or_insert_with(|| value.clone());
                    }
                }
                (answer.status, answer.body) = (cached.status, cached.body);
            }
            _ if is_cacheable && answer.status == 200 && answer.header("etag").is_some() => {
                self.pacing.cache(url, &answer)
            }
            _ => {}
        }
        Ok(answer)
    }
}

/// Returns an address's scheme, host and port.
fn origin(url: &str) -> Option<(String, String, u16)> {
    let url: Uri = url.parse().ok()?;
    let scheme = url.scheme_str()?;
    let port = url.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
    Some((scheme.to_owned(), url.host()?.to_ascii_lowercase(), port))
}

fn resolved(from: &str, target: &str) -> Option<String> {
    if !target.starts_with('/') {
        return origin(target).map(|_| target.to_owned());
    }
    let from: Uri = from.parse().ok()?;
    Some(format!("{}://{}{target}", from.scheme_str()?, from.authority()?))
}

fn next_link(answer: &Answer) -> Option<&str> {
    let mut links = answer.header("link")?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, relation)| relation.contains("rel=\"next\"")).map(|(url, _)| url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(concat!(include_str!("mod.rs"), include_str!("../address.rs")), |text| {
            resolved("https://forge.invalid/api/v1", text);
            resolved(text, text);
            origin(text);
        });
    }
}
