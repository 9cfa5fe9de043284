//! Accepts connections, within limits that keep slow or many clients from holding the service.

use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tower_layer::Layer;

use super::Problem;
use super::access::owner::Owner;

pub const MOST_CONNECTIONS: usize = 13_000;
/// For the TLS handshake, for a request's headers, and between requests.
const HEADER_PATIENCE: Duration = Duration::from_secs(10);
/// For a client that has stopped reading.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_HEADERS: usize = 64 << 10;

static PLACES: Semaphore = Semaphore::const_new(MOST_CONNECTIONS);

/// The other end of a request's connection.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    /// It needs no token.
    pub is_owner: bool,
}

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// No authority that agents trust by themselves has signed its certificate.
    pub is_private: bool,
}

pub fn tls(certificate_file: &Path, key_file: &Path) -> Result<Tls> {
    let read = |file: &Path| {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        anyhow::Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes())
    };
    let chain = CertificateDer::pem_slice_iter(&read(certificate_file)?).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.with_context(|| format!("{} has no certificate in PEM form", certificate_file.display()))?;
    let key = PrivateKeyDer::from_pem_slice(&read(key_file)?)
        .with_context(|| format!("{} has no unencrypted private key in PEM form", key_file.display()))?;
    let is_private = verify_publicly(&chain).is_err();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
    let unfit = "the certificate must be the key's, and of version 3 with a subjectAltName";
    Ok(Tls { acceptor: Arc::new(config.context(unfit)?).into(), is_private })
}

fn verify_publicly(chain: &[CertificateDer]) -> Result<()> {
    let roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms.all;
    let own = ParsedCertificate::try_from(&chain[0])?;
    Ok(verify_server_cert_signed_by_trust_anchor(&own, &roots, &chain[1..], UnixTime::now(), algorithms)?)
}

/// The connection's buffer may take more in one read than its limit says.
pub async fn limit_headers(request: Request, next: Next) -> Result<Response, Problem> {
    let fields = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
    if fields.sum::<usize>() + request.uri().path_and_query().map_or(0, |it| it.as_str().len()) > LARGEST_HEADERS {
        let reason = format!("a request's headers have at most {} KiB", LARGEST_HEADERS >> 10);
        return Err(Problem::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, reason));
    }
    Ok(next.run(request).await)
}

/// Never ends by itself. Without an `owner`, every caller needs a token.
pub async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    owner: Option<Arc<Owner>>,
    router: Router,
    open: Arc<GracefulShutdown>,
) {
    while let Ok(place) = PLACES.acquire().await {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of descriptors, most likely, until a connection closes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let peer = Peer { address: peer.ip(), is_owner: owner.as_ref().is_some_and(|it| it.is_calling_on(&stream)) };
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(WRITE_PATIENCE));
        let (stream, tls, watcher) = (Box::pin(stream), tls.clone(), open.watcher());
        let routes = Extension(peer).layer(router.clone());
        tokio::spawn(async move {
            let _place = place;
            let Some(tls) = tls else { return converse(stream, routes, watcher).await };
            if let Ok(Ok(stream)) = Box::pin(timeout(HEADER_PATIENCE, tls.accept(stream))).await {
                converse(Box::new(stream), routes, watcher).await;
            }
        });
    }
}

type Routes = axum::middleware::AddExtension<Router, Peer>;

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin + 'static, routes: Routes, watcher: Watcher) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_PATIENCE).max_buf_size(LARGEST_HEADERS);
    // A client that goes away is nothing to report.
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))).await;
}
