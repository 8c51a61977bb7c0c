//! Ports that refuse or hang up, and what this host can tell of the reason.

use super::{MEMBER_DOWN, Places};
use crate::analysis::View;
use crate::base::text::list;
use crate::base::url::Url;
use crate::model::{Evidence, FatalLogLine, Port, Probe};
use crate::rules::{Code, Diagnosis, Voice, Words};

#[derive(Debug)]
pub struct Down {
    places: Places,
    symptom: Symptom,
    clue: Clue,
}

#[derive(Debug)]
enum Symptom {
    RefusesAndNoData,
    Refuses,
    HangsUp,
}

#[derive(Debug)]
enum Clue {
    NotInstalled,
    /// Another port or address of the member answers.
    AnswersElsewhere(Port),
    OnlyLocal(LocalClue),
    LocalAmongOthers(LocalClue),
    /// The endpoint is on this host, and the etcd that runs here does not listen there.
    ListensElsewhere {
        endpoint: Url,
        listens_on: Vec<Url>,
        source: String,
    },
    /// Only their own hosts can tell more.
    Remote,
}

#[derive(Debug)]
enum LocalClue {
    DataInUse { path: String },
    Logged(FatalLogLine),
    Stopped,
}

impl Down {
    pub fn of(view: &View, probes: &[&Probe]) -> Option<Self> {
        let first = probes.first()?;
        let places = Places::of(view, probes);
        let symptom = if view.is_absent() {
            Symptom::RefusesAndNoData
        } else if first.refused() {
            Symptom::Refuses
        } else {
            Symptom::HangsUp
        };
        let clue = clue(view, first, probes, &places);
        Some(Self {
            places,
            symptom,
            clue,
        })
    }
}

fn clue(view: &View, first: &Probe, probes: &[&Probe], places: &Places) -> Clue {
    let evidence = view.evidence;
    if view.is_absent() {
        if view.is_related && evidence.settings().is_some() {
            return Clue::OnlyLocal(LocalClue::of(evidence));
        }
        return Clue::NotInstalled;
    }
    if view
        .owner(first)
        .is_some_and(|member| member.answers() || member.peer_answers())
    {
        return Clue::AnswersElsewhere(first.port);
    }
    let members = places.members();
    let local = view.local_reference();
    if members.contains(&local) {
        if members.len() == 1 {
            return Clue::OnlyLocal(LocalClue::of(evidence));
        }
        if evidence.fatal_log_line().is_some() {
            return Clue::LocalAmongOthers(LocalClue::of(evidence));
        }
    }
    listens_elsewhere(view, probes).unwrap_or(Clue::Remote)
}

fn listens_elsewhere(view: &View, probes: &[&Probe]) -> Option<Clue> {
    if view.is_related {
        return None;
    }
    let instance = &view.evidence.instance;
    let here = probes
        .iter()
        .find(|probe| view.evidence.is_this_host(&probe.url))?;
    let running = instance.process.as_ref()?.settings.as_ref()?;
    let flag = Port::Client.listen_flag();
    Some(Clue::ListensElsewhere {
        endpoint: here.url.clone(),
        listens_on: running.urls(flag),
        source: instance
            .files
            .as_ref()
            .unwrap_or(running)
            .source_of(flag)
            .into(),
    })
}

impl Diagnosis for Down {
    fn code(&self) -> &'static Code {
        &MEMBER_DOWN
    }

    fn words(&self, voice: &Voice) -> Words {
        let refuse = self
            .places
            .with_verb("refuses the connection", "refuse the connection");
        let summary = match self.symptom {
            Symptom::RefusesAndNoData => format!("{refuse}, and {} has no etcd data", voice.here),
            Symptom::Refuses => refuse,
            Symptom::HangsUp => self.places.with_verb("hangs up", "hang up"),
        };
        Words::new(summary, self.fix(voice))
    }
}

impl Down {
    fn fix(&self, voice: &Voice) -> String {
        let members = self.places.members();
        // A host that was heard would have given a deeper cause, so nobody is sent to ask it again.
        let all_heard: Option<Vec<_>> =
            members.iter().map(|member| voice.host_of(member)).collect();
        match (&self.clue, all_heard) {
            (Clue::NotInstalled, _) => {
                "Install and start etcd. If it should be running, check endpoints.".into()
            }
            (Clue::AnswersElsewhere(port), _) => {
                format!(
                    "It answers elsewhere, so check {} and the firewall there.",
                    port.listen_flag()
                )
            }
            (Clue::OnlyLocal(clue), _) => clue.fix(voice),
            (Clue::LocalAmongOthers(clue), Some(_)) => {
                format!("On {}: {}", voice.here, clue.fix(voice))
            }
            (Clue::LocalAmongOthers(clue), None) => {
                let this_one = if voice.heard.is_empty() {
                    "this one"
                } else {
                    voice.here
                };
                format!(
                    "Run etcd_health on the other hosts too. On {this_one}: {}",
                    clue.fix(voice)
                )
            }
            (
                Clue::ListensElsewhere {
                    endpoint,
                    listens_on,
                    source,
                },
                _,
            ) => format!(
                "The etcd that runs on {} listens only on {}: have {endpoint} in {} ({source}), and restart it.",
                voice.here,
                list(listens_on.iter().map(Url::authority)),
                Port::Client.listen_flag()
            ),
            (Clue::Remote, Some(hosts)) => {
                format!(
                    "Start etcd on {}, and read its log if it does not stay up.",
                    list(hosts)
                )
            }
            (Clue::Remote, None) => format!(
                "Start etcd there. If it does not stay up, run etcd_health on {} to see why.",
                self.places.hosts_not_heard(voice)
            ),
        }
    }
}

impl LocalClue {
    fn of(evidence: &Evidence) -> Self {
        if evidence.data.is_locked {
            let path = evidence.data.path.clone();
            return Self::DataInUse { path };
        }
        evidence
            .fatal_log_line()
            .cloned()
            .map_or(Self::Stopped, Self::Logged)
    }

    fn fix(&self, voice: &Voice) -> String {
        match self {
            Self::DataInUse { path } => format!(
                "A process runs on the data in {path}, perhaps in a container: give endpoints that lead to it, \
                 or publish its ports."
            ),
            Self::Logged(FatalLogLine { line, source }) => {
                format!("Mend what stopped it, and start it. {source} last says: {line}")
            }
            Self::Stopped => format!("Start etcd on {}.", voice.here),
        }
    }
}
