//! The options of `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct Settings {
    /// An address and port, or just a port. Off loopback, every caller needs a token
    #[arg(long, env = "CUDOCTOR_LISTEN", default_value = "127.0.0.1:7373", value_name = "ADDR")]
    #[arg(value_parser = super::listen::parse)]
    pub listen: SocketAddr,
    /// Ask your own programs for a token too, and not only other users'
    #[arg(long)]
    pub require_auth: bool,
    /// The address at which others reach the service, such as a reverse proxy's. Implies --require-auth
    #[arg(long, env = "CUDOCTOR_PUBLIC_URL", value_name = "URL", value_parser = crate::lab::agent::address)]
    pub public_url: Option<String>,
    /// Serve HTTPS with this certificate chain, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}

impl Settings {
    /// This follows from the settings alone, since a proxy's requests come from loopback too.
    pub fn needs_credentials(&self) -> bool {
        self.require_auth || self.public_url.is_some() || !self.listen.ip().is_loopback()
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls_cert.is_some() { "https" } else { "http" }
    }

    /// Whether callers reach the service over TLS, its own or a proxy's.
    pub fn is_encrypted(&self) -> bool {
        self.public_url.as_deref().unwrap_or(self.scheme()).starts_with("https")
    }
}
