//! Sends one request and reads its answer, within limits of time and size.

use std::io::{self, Read};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{HeaderMap, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_ANSWER: u64 = 32 << 20;
const LARGEST_LOG: u64 = 512 << 20;
const KEPT_OF_LOG: usize = 256 << 10;

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// How much of an answer's body is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    All,
    End,
}

pub struct Transport(Agent);

impl Transport {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds much faster than aws-lc")]
    pub fn new() -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("helmroom/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // The caller follows redirects, since it decides which of them get the token.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT));
        Self(config.build().new_agent())
    }

    pub fn send(&self, request: Request<Option<String>>, keep: Keep) -> Result<Answer, ureq::Error> {
        let proxy = proxy_for(request.uri())?;
        let (head, body) = request.into_parts();
        let response = match body {
            Some(body) => {
                self.0.run(self.0.configure_request(Request::from_parts(head, body)).proxy(proxy).build())
            }
            None => self.0.run(self.0.configure_request(Request::from_parts(head, ())).proxy(proxy).build()),
        };
        let (head, body) = response?.into_parts();
        let body = match keep {
            Keep::All => body.into_with_config().limit(LARGEST_ANSWER).read_to_vec()?,
            Keep::End => end_of(body.into_with_config().limit(LARGEST_LOG).reader())?,
        };
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, body })
    }
}

fn end_of(mut log: impl Read) -> io::Result<Vec<u8>> {
    let mut end = Vec::new();
    while log.by_ref().take(KEPT_OF_LOG as u64).read_to_end(&mut end)? > 0 {
        end.drain(..end.len().saturating_sub(KEPT_OF_LOG));
    }
    Ok(end)
}

/// Chooses by the address's scheme, as git does. ureq alone would take the first variable that is set.
fn proxy_for(address: &Uri) -> Result<Option<Proxy>, ureq::Error> {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|host| host.is_loopback());
    if is_loopback || Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(address)) {
        return Ok(None);
    }
    let names = [format!("{}_proxy", address.scheme_str().unwrap_or_default()), "all_proxy".to_owned()];
    let names = names.into_iter().flat_map(|name| [name.clone(), name.to_uppercase()]);
    let mut values = names.filter_map(|name| std::env::var(name).ok());
    values.find(|value| !value.is_empty()).map(|value| Proxy::new(&value)).transpose()
}
