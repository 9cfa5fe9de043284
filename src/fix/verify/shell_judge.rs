//! Lets the user's own shell judge an edit of its start-up files: it may change what it is meant to, and nothing else.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::rehearsal::open_a_terminal;
use crate::fix::action::{Intent, Reader, Remedy};
use crate::fix::apply::{Draft, Overlay};
use crate::job_control::JobControl;
use crate::target::Target;
use crate::terminal::{self, Effect, State};

/// Long enough for a value that holds the time to show that it changes by itself.
const A_TICK: Duration = Duration::from_millis(1100);

pub struct ShellJudge<'a> {
    pub target: &'a Target,
    pub deadline: Instant,
    pub control: &'a dyn JobControl,
}

pub struct Way {
    /// With the ways after it as its fallbacks.
    pub remedy: Remedy,
    pub draft: Draft,
    /// Why the shell has not seen it yet.
    pub unjudged: Option<anyhow::Error>,
}

pub enum NoWay {
    /// No new terminal would change.
    Unread,
    /// As a clause.
    Harm(String),
    Impossible(anyhow::Error),
}

impl ShellJudge<'_> {
    /// The first way of a remedy, on top of `draft`, that the shell does not reject.
    pub fn first_harmless(&self, remedy: &Remedy, draft: &Draft, reader: &Reader) -> Result<Way, NoWay> {
        let ways = remedy.ways();
        let mut refusal = None;
        for (index, way) in ways.iter().enumerate() {
            let remedy = Remedy { fallbacks: ways[index + 1..].to_vec(), ..way.clone() };
            let next = match draft.with(&way.actions, reader) {
                Ok(next) => next,
                Err(error) => {
                    refusal = refusal.or(Some(NoWay::Impossible(error)));
                    continue;
                }
            };
            let Some(intent) = &way.intent else { return Ok(Way { remedy, draft: next, unjudged: None }) };
            match self.effect(&draft.overlay, &next.overlay, intent) {
                Ok(Effect::AsMeant) => return Ok(Way { remedy, draft: next, unjudged: None }),
                Ok(Effect::None) => {}
                Ok(Effect::Unwanted(harm)) => refusal = refusal.or(Some(NoWay::Harm(harm))),
                Err(error) => return Ok(Way { remedy, draft: next, unjudged: Some(error) }),
            }
        }
        Err(refusal.unwrap_or(NoWay::Unread))
    }

    /// A difference counts only if it shows again, with the two sides taken in turn.
    fn effect(&self, old: &Overlay, new: &Overlay, intent: &Intent) -> Result<Effect> {
        let (mut before, mut after, mut effect) = (Vec::new(), Vec::new(), Effect::None);
        for _ in 0..2 {
            for (overlay, states) in [(old, &mut before), (new, &mut after)] {
                match self.open(overlay)? {
                    Ok(state) => states.push(state),
                    Err(failure) => return Ok(Effect::Unwanted(failure)),
                }
            }
            effect = State::effect(&before, &after, std::slice::from_ref(intent));
            if !matches!(effect, Effect::Unwanted(_)) {
                break;
            }
        }
        Ok(effect)
    }

    fn open(&self, overlay: &Overlay) -> Result<Result<State, String>> {
        open_a_terminal(overlay, self.target, self.deadline, self.control)
    }
}

/// A new terminal as it was before a plan, to compare with once that is applied.
pub struct Baseline<'a> {
    target: &'a Target,
    intents: Vec<Intent>,
    states: Vec<State>,
}

/// A plan changed more than it was meant to, or less.
#[derive(Debug, thiserror::Error)]
#[error("in a new terminal, {0}")]
pub struct Collateral(String);

impl<'a> Baseline<'a> {
    pub fn take(target: &'a Target, intents: Vec<Intent>) -> Result<Self> {
        let count = if intents.is_empty() { 0 } else { 2 };
        let states = (0..count).map(|_| terminal::state(&target.environment)).collect::<Result<_>>()?;
        Ok(Self { target, intents, states })
    }

    pub fn compare(&self) -> Result<(), Collateral> {
        if self.intents.is_empty() {
            return Ok(());
        }
        let open = || terminal::state(&self.target.environment).map_err(|error| Collateral(format!("{error:#}")));
        let mut after = vec![open()?];
        let mut effect = State::effect(&self.states, &after, &self.intents);
        if matches!(effect, Effect::Unwanted(_)) {
            thread::sleep(A_TICK);
            after.push(open()?);
            effect = State::effect(&self.states, &after, &self.intents);
        }
        match effect {
            Effect::AsMeant => Ok(()),
            Effect::None => Err(Collateral("the setting stays as it was".to_owned())),
            Effect::Unwanted(harm) => Err(Collateral(harm)),
        }
    }
}
