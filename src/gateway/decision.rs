//! The pipeline's `decide` and `record` steps.

use std::sync::Arc;

use super::admission::Admitted;
use super::call::Call;
use super::{Gateway, Request, resolve};
use crate::audit::{Entry, Recorded};
use crate::mcp::Outgoing;
use crate::policy::{Ask, Cause, Permit};
use crate::refusal::{Absence, Refusal};

/// A refusal, and the rules to name in its record.
pub(super) struct Refused {
    pub refusal: Refusal,
    pub rules: Vec<Arc<str>>,
}

impl Refused {
    /// Policy let the call pass, and a later step did not.
    pub fn despite(permit: &Permit, refusal: Refusal) -> Self {
        Self { refusal, rules: permit.rule_names().map(Arc::from).collect() }
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, rules: Vec::new() }
    }
}

pub(super) fn decide(request: &Request, call: &Call<'_>, marks: &[Arc<str>]) -> Result<Permit, Refused> {
    let Request { visit, caller, .. } = request;
    let (rules, arguments, purpose) = (&*call.rules, call.arguments.or(call.chosen), call.purpose);
    let ask = Ask { caller, rules, endpoint: &visit.path, arguments, marks, purpose };
    visit.view.config.policy.decide(&ask).map_err(|denial| {
        let refusal = match denial.cause {
            Cause::InsufficientScope { scopes } => Refusal::InsufficientScope { scopes },
            Cause::Denied { advice } => Refusal::Denied(advice),
            Cause::NotAllowed => {
                resolve::unknown(request, call.asked_for.0, &call.asked_for.1, Absence::NotAllowed)
            }
        };
        Refused { refusal, rules: denial.rules }
    })
}

impl Gateway {
    pub(super) async fn record(
        &self,
        call: &Call<'_>,
        entry: &Entry<'_>,
        admitted: &Admitted,
        permit: Permit,
        body: Outgoing,
    ) -> Result<Recorded, Refusal> {
        let entry = admitted.approved.as_ref().map_or(*entry, |approved| approved.noted_in(entry));
        let recorded = self.audit.allow(&entry, permit, body).await?;
        if recorded.permit().would().is_some() {
            call.server.metrics.would_refuse.add(1);
        }
        Ok(recorded)
    }
}
