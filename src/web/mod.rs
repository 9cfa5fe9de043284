//! The service: pages for people and JSON for scripts and agents, over the same jobs and history.

mod access;
mod allowance;
mod api;
mod assets;
mod bodies;
mod connections;
mod explain;
mod input;
mod lab;
mod listen;
mod options;
mod pages;
mod presence;
mod problem;
mod router;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::task::JoinSet;

pub use settings::Settings;

use crate::diagnose::{Doctor, Job, Jobs};
use crate::request::Request;
use access::owner::Owner;
use problem::Problem;

const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);
/// They mostly wait for the one database, so more would only take memory.
const BLOCKING_THREADS: usize = 8;

/// Every layer of every request that waits holds a copy, so each field is a pointer at most.
#[derive(Clone)]
struct Service {
    jobs: Arc<Jobs>,
    /// The environment and the Python that the API probes unless it is asked for others.
    usual: Arc<Request>,
    settings: Arc<Settings>,
    has_private_certificate: bool,
    presence: Arc<presence::Presence>,
    failed_sign_ins: Arc<access::sessions::Failures>,
}

impl Service {
    /// Work that blocks, such as a query, on a thread where it may.
    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Doctor) -> Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let doctor = Arc::clone(&self.jobs.doctor);
        Ok(tokio::task::spawn_blocking(move || work(&doctor)).await??)
    }

    async fn job(&self, id: String) -> Result<Arc<Job>, Problem> {
        let jobs = Arc::clone(&self.jobs);
        self.ask(move |_| jobs.find(&id)).await
    }
}

/// Serves until Ctrl-C or SIGTERM.
pub fn serve(doctor: Doctor, settings: Settings, usual: Request) -> Result<()> {
    let files = settings.tls_cert.as_ref().zip(settings.tls_key.as_ref());
    let tls = files.map(|(certificate, key)| connections::tls(certificate, key)).transpose()?;
    let advice = advice(&doctor, &settings)?;
    // Each connected host holds a descriptor, and the usual limit is 1024.
    let _ = rlimit::increase_nofile_limit(2 * connections::MOST_CONNECTIONS as u64);
    let sudo_user = usual.target.owner.sudo_user.as_deref();
    let owner = (!settings.needs_credentials()).then(|| Arc::new(Owner::new(sudo_user)));
    let service = Service {
        jobs: Arc::new(Jobs::new(doctor)),
        usual: Arc::new(usual),
        settings: Arc::new(settings),
        has_private_certificate: tls.as_ref().is_some_and(|tls| tls.is_private),
        presence: Arc::default(),
        failed_sign_ins: Arc::default(),
    };
    let tls = tls.map(|tls| tls.acceptor);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(2).max_blocking_threads(BLOCKING_THREADS).enable_all().build()?;
    runtime.block_on(async {
        let told_to_stop = crate::os::told_to_stop()?;
        let (listeners, address) = listen::bind(service.settings.listen)?;
        println!("cudoctor is serving at {}://{address} (Ctrl-C stops it)", service.settings.scheme());
        advice.iter().for_each(|line| eprintln!("{line}"));

        let (open, router) = (Arc::new(GracefulShutdown::new()), router::router(service.clone()));
        let accept =
            |listener| connections::accept(listener, tls.clone(), owner.clone(), router.clone(), Arc::clone(&open));
        let mut acceptors: JoinSet<_> = listeners.into_iter().map(accept).collect();
        told_to_stop.await;
        acceptors.shutdown().await;
        service.presence.send_all_away();
        let closed = Arc::into_inner(open).unwrap_or_default().shutdown();
        // A client that holds its connection open does not get to hold the service too.
        let _ = tokio::time::timeout(SHUTDOWN_PATIENCE, async { tokio::join!(service.jobs.stop_all(), closed) }).await;
        anyhow::Ok(())
    })?;
    runtime.shutdown_background();
    Ok(())
}

/// Fails where tokens are needed and cannot be read, since nobody could get in.
fn advice(doctor: &Doctor, settings: &Settings) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if settings.needs_credentials() && !doctor.history.lab().has_admin()? {
        let folder = doctor.history.folder()?.root().to_string_lossy();
        lines.push(format!(
            "Every caller needs a token, and no admin has one yet. Make it with: cudoctor token create --data-dir {}",
            shlex::try_quote(&folder)?
        ));
    }
    if !settings.listen.ip().is_loopback() && !settings.is_encrypted() {
        lines.push(
            "Tokens and reports cross the network unencrypted. --tls-cert and --tls-key prevent that.".to_owned(),
        );
    }
    Ok(lines)
}
