//! Calls to a viewer.

use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;
use ureq::http::uri::Authority;
use ureq::http::{Uri, header};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::protocol::LONGEST_WAIT_SECONDS;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const CALL_PATIENCE: Duration = Duration::from_secs(LONGEST_WAIT_SECONDS as u64 + 20);
/// The viewer closes an idle connection after 10 s.
const IDLE_REUSE: Duration = Duration::from_secs(5);

/// The libraries' words for the usual mistakes, and what to do about each.
const ADVICE: [(&str, &str); 4] = [
    ("UnknownIssuer", "Name the authority that signed its certificate with --ca"),
    ("CaUsedAsEndEntity", "Its certificate is an authority's own; it needs one that an authority has signed"),
    ("InvalidContentType", "It does not speak TLS; try http://"),
    ("invalid HTTP version", "It seems to speak TLS; try https://"),
];

pub struct Viewer {
    pub url: String,
    client: ureq::Agent,
}

/// An answer that is not a success.
#[derive(Debug)]
pub struct Refusal {
    status: u16,
    /// None when something in between has answered, such as a proxy.
    detail: Option<String>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.detail {
            Some(detail) => write!(f, "the viewer says: {detail}"),
            None => write!(f, "the answer has status {}, and is not from a cudoctor viewer", self.status),
        }
    }
}

impl std::error::Error for Refusal {}

impl Refusal {
    /// Whether the viewer itself has answered with one of these.
    pub fn is_among(error: &anyhow::Error, statuses: &[u16]) -> bool {
        // A proxy's limit on size refuses a run as surely as the viewer's does.
        let counts = |it: &Self| (it.detail.is_some() || it.status == 413) && statuses.contains(&it.status);
        error.downcast_ref().is_some_and(counts)
    }
}

/// One spelling for each viewer, since its address is the key to this host's token.
pub fn address(written: &str) -> Result<String, &'static str> {
    let url =
        written.trim().to_lowercase().parse::<Uri>().ok().filter(|url| url.path() == "/" && url.query().is_none());
    // A port that is out of range would count as none, and the token would go to another.
    let is_plain = |host: &Authority| {
        host.as_str() == host.port().map_or(host.host().to_owned(), |port| format!("{}:{port}", host.host()))
    };
    match url.as_ref().and_then(|url| url.scheme_str().zip(url.authority())) {
        Some((scheme @ ("http" | "https"), host)) if is_plain(host) => Ok(format!("{scheme}://{host}")),
        _ => Err(
            "it must be like https://viewer.example:7373, with http:// or https://, a port up to 65535, and no path",
        ),
    }
}

impl Viewer {
    /// With `ca`, only the authorities in that file are trusted.
    pub fn new(url: &str, ca: Option<&Path>) -> Result<Self> {
        let read = |file: &Path| authorities(file).with_context(|| format!("cannot use {}", file.display()));
        let tls = TlsConfig::builder().root_certs(ca.map_or(Ok(RootCerts::WebPki), read)?).build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_PATIENCE))
            .timeout_global(Some(CALL_PATIENCE))
            .max_idle_age(IDLE_REUSE)
            .user_agent(concat!("cudoctor/", env!("CARGO_PKG_VERSION")));
        Ok(Self { url: url.to_owned(), client: config.build().new_agent() })
    }

    pub fn call(&self, route: &str, token: &str, message: &impl Serialize) -> Result<Value> {
        let request = self.client.post(format!("{}/api/agent/{route}", self.url));
        let request = request.header(header::AUTHORIZATION, format!("Bearer {token}")).content_type("application/json");
        let mut response = request.send(serde_json::to_vec(message)?).map_err(|error| {
            let advice = ADVICE.iter().find(|(words, _)| error.to_string().contains(words));
            anyhow::anyhow!(
                "cannot reach {}: {error}{}",
                self.url,
                advice.map(|(_, it)| format!(". {it}")).unwrap_or_default()
            )
        })?;
        let status = response.status();
        // A check-in's answer comes long after its status.
        let body = response.body_mut().read_to_vec().with_context(|| format!("cannot reach {} any more", self.url))?;
        match serde_json::from_slice::<Value>(&body) {
            Ok(answer) if status.is_success() => Ok(answer),
            answer => {
                let detail = answer.ok().and_then(|problem| Some(problem["detail"].as_str()?.to_owned()));
                Err(Refusal { status: status.as_u16(), detail }.into())
            }
        }
    }
}

fn authorities(file: &Path) -> Result<RootCerts> {
    let bytes = fs::read(file)?;
    let mut certificates = Vec::new();
    for item in parse_pem(encoding_rs::UTF_8.decode(&bytes).0.as_bytes()) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate.to_owned());
        }
    }
    ensure!(!certificates.is_empty(), "it has no certificate in PEM form");
    Ok(RootCerts::new_with_certs(&certificates))
}

#[cfg(test)]
mod tests {
    use super::address;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn an_address_has_one_spelling() {
        assert_eq!(address(" HTTPS://Viewer:7373/ ").unwrap(), "https://viewer:7373");
        for wrong in
            ["viewer:7373", "ftp://viewer", "http://viewer/hosts", "http://a:b@viewer", "http://viewer:174000", ""]
        {
            assert!(address(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("https://viewer.example:7373/\n", address);
    }
}
