//! The lab's state for Prometheus.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus::{GaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};

use crate::gpu::bench::MEASURES;
use crate::report::wire_name;
use crate::store::HostState;
use crate::web::{Problem, Service};

/// The state of each host that is not revoked. A scrape probes nothing.
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "Prometheus' text format", body = String)))]
pub async fn metrics(State(service): State<Service>) -> Result<impl IntoResponse, Problem> {
    let hosts = service.hosts().await?;
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], service.ask(move |_| Ok(text(&hosts)?)).await?))
}

fn text(hosts: &[Arc<HostState>]) -> prometheus::Result<String> {
    let registry = Registry::new();
    let gauge = |name: &str, help: &str, labels: &[&str]| {
        let gauge = GaugeVec::new(Opts::new(format!("cudoctor_{name}"), help), labels)?;
        registry.register(Box::new(gauge.clone())).map(|()| gauge)
    };
    let of_hosts = |name, help, labels: &[&str]| gauge(name, help, &[&["host", "host_id"], labels].concat());
    gauge("build_info", "This viewer's version.", &["version"])?
        .with_label_values(&[env!("CARGO_PKG_VERSION")])
        .set(1.0);
    let verdict = of_hosts("host_verdict", "1, with the host's verdict and cause.", &["verdict", "cause"])?;
    let broken = of_hosts("host_broken", "1 if an error stands on its shell or on a GPU.", &[])?;
    let finding = of_hosts("finding", "1 for each finding that stands.", &["subject", "cause", "severity"])?;
    let silent = of_hosts("host_silent", "1 if the host's agent is overdue.", &[])?;
    let contact = of_hosts("host_last_contact_timestamp_seconds", "When the agent last checked in.", &[])?;
    let figure = of_hosts("benchmark", "The latest figure that counts.", &["gpu", "device", "measure", "unit"])?;

    for host in hosts.iter().filter(|host| !host.revoked) {
        let set = |gauge: &GaugeVec, labels: &[&str], value| {
            gauge.with_label_values(&[&[host.plain_title(), &host.id], labels].concat()).set(value);
        };
        set(&verdict, &[host.verdict.as_str(), host.cause.as_deref().unwrap_or_default()], 1.0);
        set(&broken, &[], f64::from(host.verdict == "broken"));
        for it in host.standing.iter() {
            set(&finding, &[&it.subject.title(), &it.cause, &wire_name(it.severity)], 1.0);
        }
        set(&silent, &[], f64::from(host.silent));
        host.last_contact.inspect(|time| set(&contact, &[], time.as_second() as f64));
        for gpu in host.gpus.iter() {
            for (measure, value) in MEASURES.iter().zip(&gpu.figures) {
                let Some(value) = *value else { continue };
                set(&figure, &[&gpu.model, &gpu.device.to_string(), measure.name, measure.unit], value);
            }
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
