//! The user's own proxy, through which the sandbox's proxy passes where the environment names one.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpStream};

use super::request::{Refusal, Request, read_status};
use super::{CONNECT_TIMEOUT, connect, is_loopback, split_port};
use crate::phrase::{Phrase, phrase};
use crate::secrets::ProxyLogin;

/// The proxies that the usual variables name, and the hosts that are reached without them.
#[derive(Default)]
pub struct Upstreams {
    for_tunnels: Option<Upstream>,
    for_plain_http: Option<Upstream>,
    exceptions: String,
}

pub struct Upstream {
    scheme: String,
    pub host: String,
    pub port: u16,
    login: Option<ProxyLogin>,
}

pub enum UpstreamFailure {
    Login,
    /// The proxy turned the request down, with this HTTP status or SOCKS reply.
    Refused(u16),
    UnknownScheme,
    Broken(io::Error),
}

impl From<io::Error> for UpstreamFailure {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

impl Upstreams {
    pub fn named_in(variables: &BTreeMap<String, String>) -> Self {
        let value = |name: &str| {
            let spellings = [name.to_lowercase(), name.to_owned()];
            spellings.iter().filter_map(|name| variables.get(name)).find(|value| !value.trim().is_empty())
        };
        let upstream = |name| value(name).or_else(|| value("ALL_PROXY")).map(|value| Upstream::at(value));
        Self {
            for_tunnels: upstream("HTTPS_PROXY"),
            for_plain_http: upstream("HTTP_PROXY"),
            exceptions: value("NO_PROXY").cloned().unwrap_or_default(),
        }
    }

    /// Returns `None` for a host that is reached directly. Another machine's loopback would be the wrong one.
    pub(super) fn choose(&self, host: &str, port: u16, is_tunnel: bool) -> Option<&Upstream> {
        let upstream = if is_tunnel { &self.for_tunnels } else { &self.for_plain_http };
        let mut exceptions = self.exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
        upstream.as_ref().filter(|_| !is_loopback(host) && !exceptions.any(|entry| covers(entry, host, port)))
    }
}

/// An entry of `NO_PROXY` is `*`, a range of addresses, or a domain with the names below it and any port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, length)) = entry.split_once('/')
        && let (Ok(network), Ok(length)) = (network.parse::<IpAddr>(), length.parse::<u32>())
    {
        let differing_from = match (network, host.parse()) {
            (IpAddr::V4(one), Ok(IpAddr::V4(other))) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
            (IpAddr::V6(one), Ok(IpAddr::V6(other))) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
            _ => return false,
        };
        return differing_from >= length;
    }
    let (domain, only) = split_port(entry.trim_start_matches(['*', '.']));
    entry == "*"
        || ((host == domain || host.ends_with(&format!(".{domain}"))) && only.is_none_or(|only| only == port))
}

impl Upstream {
    pub fn at(address: &str) -> Self {
        let address = address.trim();
        let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
        let (scheme, (host, port)) =
            (scheme.to_ascii_lowercase(), split_port(rest.rsplit('@').next().unwrap_or(rest)));
        let port = port.unwrap_or(if scheme == "http" { 80 } else { 1080 });
        Self { scheme, host, port, login: ProxyLogin::in_address(address) }
    }

    /// Returns whether this proxy takes the request itself, where any other opens a tunnel for it.
    pub(super) fn forwards(&self, request: &Request) -> bool {
        self.scheme == "http" && !request.is_tunnel
    }

    /// Returns a connection on which the request's head has been sent, or its tunnel is open.
    pub(super) fn open(&self, request: &Request) -> Result<TcpStream, UpstreamFailure> {
        if !["http", "socks5", "socks5h"].contains(&self.scheme.as_str()) {
            return Err(UpstreamFailure::UnknownScheme);
        }
        let mut proxy = connect(&self.host, self.port)?;
        proxy.set_read_timeout(Some(CONNECT_TIMEOUT))?;
        let header = |login: &ProxyLogin| format!("Proxy-Authorization: Basic {}\r\n", login.as_basic());
        let (login, target) = (self.login.as_ref().map(header).unwrap_or_default(), request.authority());
        if self.forwards(request) {
            let origin = format!("http://{}", target.strip_suffix(":80").unwrap_or(&target));
            proxy.write_all(&request.head(&origin, &login))?;
        } else if self.scheme == "http" {
            proxy.write_all(
                format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes(),
            )?;
            match read_status(&proxy)? {
                200..300 => {}
                407 => return Err(UpstreamFailure::Login),
                status => return Err(UpstreamFailure::Refused(status)),
            }
        } else {
            self.socks_login(&proxy)?;
            socks_connect(&proxy, &request.host, request.port)?;
            proxy.write_all(&request.head("", ""))?;
        }
        proxy.set_read_timeout(None)?;
        Ok(proxy)
    }

    /// Offers no login, and a name and password if there are any (RFC 1928 and 1929).
    fn socks_login(&self, mut proxy: &TcpStream) -> Result<(), UpstreamFailure> {
        proxy.write_all(if self.login.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] })?;
        match (read_array(proxy)?, &self.login) {
            ([5, 0], _) => Ok(()),
            ([5, 2], Some(ProxyLogin { user, password })) => {
                proxy.write_all(&[vec![1], with_length(user)?, with_length(password)?].concat())?;
                let [_, status] = read_array(proxy)?;
                if status == 0 { Ok(()) } else { Err(UpstreamFailure::Login) }
            }
            ([5, _], _) => Err(UpstreamFailure::Login),
            _ => Err(io::Error::other("the answer is not SOCKS5").into()),
        }
    }

    /// Returns a line for the user, which has no part of the login in it.
    pub(super) fn explain(&self, failure: &UpstreamFailure, target: &str) -> Phrase {
        let proxy = format!("{}:{}", self.host, self.port);
        match failure {
            UpstreamFailure::Login => phrase!(
                "your proxy {proxy} did not accept the login (407); check the user and password in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY",
                "你的代理 {proxy} 不接受登录信息（407）；请检查 HTTPS_PROXY、HTTP_PROXY 或 ALL_PROXY 中的用户名和密码"
            ),
            UpstreamFailure::Refused(answer) => phrase!(
                "your proxy {proxy} refused a connection to {target} ({answer})",
                "你的代理 {proxy} 拒绝连接 {target}（{answer}）"
            ),
            UpstreamFailure::UnknownScheme => phrase!(
                "a list of hosts cannot pass through your proxy {proxy}: its address must start with http:// or socks5://",
                "主机列表无法经由你的代理 {proxy}：它的地址须以 http:// 或 socks5:// 开头"
            ),
            UpstreamFailure::Broken(error) => {
                phrase!("cannot reach your proxy {proxy}: {error}", "无法连接你的代理 {proxy}：{error}")
            }
        }
    }
}

impl UpstreamFailure {
    pub(super) fn refusal(&self) -> Refusal {
        if matches!(self, Self::Login) { Refusal::UpstreamLogin } else { Refusal::Unreachable }
    }
}

/// The proxy looks the name up, since a network that needs a proxy often resolves no outside name.
fn socks_connect(mut proxy: &TcpStream, host: &str, port: u16) -> Result<(), UpstreamFailure> {
    let address = match host.parse() {
        Ok(IpAddr::V4(address)) => [&[1][..], &address.octets()].concat(),
        Ok(IpAddr::V6(address)) => [&[4][..], &address.octets()].concat(),
        Err(_) => [vec![3], with_length(host.as_bytes())?].concat(),
    };
    proxy.write_all(&[&[5, 1, 0][..], &address, &port.to_be_bytes()].concat())?;
    let length = match read_array(proxy)? {
        [_, 0, _, 1] => 4,
        [_, 0, _, 4] => 16,
        [_, 0, _, _] => usize::from(read_array::<1>(proxy)?[0]),
        [_, reply, ..] => return Err(UpstreamFailure::Refused(reply.into())),
    };
    // The reply ends with the proxy's own address and port.
    Ok(proxy.read_exact(&mut vec![0; length + 2])?)
}

fn with_length(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let length = u8::try_from(bytes.len()).map_err(|_| io::Error::other("a name is too long for SOCKS5"))?;
    Ok([&[length], bytes].concat())
}

fn read_array<const LENGTH: usize>(mut stream: &TcpStream) -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstreams(variables: &[(&str, &str)]) -> Upstreams {
        Upstreams::named_in(&variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn each_kind_of_request_has_its_variable_in_either_case_and_then_the_general_one() {
        let all = upstreams(&[
            ("https_proxy", "me:a@b/c@Lower:1"),
            ("HTTPS_PROXY", "http://upper:2"),
            ("http_proxy", ""),
            ("ALL_PROXY", "socks5://[::1]/"),
        ]);
        let chosen = |is_tunnel| all.choose("a.test", 1, is_tunnel).map(|one| (one.host.as_str(), one.port));
        assert_eq!([chosen(true), chosen(false)], [Some(("lower", 1)), Some(("::1", 1080))]);
        assert_eq!(all.for_tunnels.unwrap().login.unwrap().password, b"a@b/c");
    }

    #[test]
    fn no_proxy_names_domains_ports_and_ranges_and_loopback_is_always_direct() {
        let some = upstreams(&[
            ("ALL_PROXY", "proxy"),
            ("no_proxy", ".a.test, b.test:81,*.c.test,10.0.0.0/8,fd00::/8"),
        ]);
        for host in ["a.test", "x.a.test", "x.c.test", "10.9.8.7", "fd00::1", "localhost", "127.0.0.2", "::1"]
        {
            assert!(some.choose(host, 80, true).is_none(), "{host}");
        }
        for host in ["xa.test", "b.test", "11.0.0.1", "fe80::1"] {
            assert!(some.choose(host, 80, true).is_some(), "{host}");
        }
        assert!(some.choose("b.test", 81, true).is_none());
        assert!(upstreams(&[("ALL_PROXY", "proxy"), ("NO_PROXY", "*")]).choose("d.test", 80, true).is_none());
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("upstream.rs"), |text| {
            Upstream::at(text);
            covers(text, "example.invalid", 443);
        });
    }
}
