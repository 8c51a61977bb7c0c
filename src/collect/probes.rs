//! Runs the probes that the plan asks for, until it is content or the deadline passes.

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::discovery::{self, Memory};
use super::dns::Resolver;
use super::instance::grpc_proxy;
use super::net::handshake::Identity;
use super::net::{Budget, Dialer, grpc};
use super::{client, clock, credentials, inquiry, metrics, peer, sample, timing};
use crate::analysis::View;
use crate::base::url::Url;
use crate::formats::listing::Listing;
use crate::formats::pki::Certificate;
use crate::model::{
    Answer, Credentials, Evidence, Failure, Link, Login, Origin, Port, Probe, Read, Stage,
};
use crate::plan::{self, Inquiry};

/// How often the plan is consulted while nothing happens.
const TICK: Duration = Duration::from_millis(25);
/// The most connections that are kept open for a page of metrics. Each holds one of the budget's seats.
const MAX_SHARED: usize = 9;

pub async fn run(evidence: Evidence, deadline: Instant, memory: &Memory) -> Evidence {
    let round = Round::new(evidence);
    round.drive(deadline, memory).await;
    if !round.evidence.borrow().params.sample.is_zero() {
        Box::pin(round.take_sample()).await;
    }
    round.evidence.into_inner()
}

/// A new connection to a client port that has answered, for work after the round. It logs in where a probe may.
pub async fn reconnect(
    evidence: &Evidence,
    probe: &Probe,
    max_answer: usize,
) -> Result<(grpc::Session, etcd_client::Client), grpc::Refusal> {
    let round = Round {
        budget: Budget::unmetered(),
        ..Round::new(evidence.clone())
    };
    let dialer = round.dialer(&probe.url, Port::Client, probe.origin);
    let connection = dialer
        .connect(&probe.url, grpc::ALPN, &|_, _| ())
        .await
        .map_err(grpc::Refusal::Broken)?;
    let session = grpc::Session::new(connection, &probe.url)
        .await
        .map_err(grpc::Refusal::Broken)?
        .with_max_answer(max_answer);
    let options = etcd_client::ConnectOptions::new;
    if let Some(login) = &round.login
        && probe.link.tolerated.is_empty()
        && round.may_know_password(&probe.url, probe.origin)
    {
        match session
            .client(options().with_user(&login.user, &login.password.0))
            .await
        {
            Err(grpc::Refusal::Said(message)) if message.contains("not enabled") => {}
            client => return Ok((session, client?)),
        }
    }
    let client = session.client(options()).await?;
    Ok((session, client))
}

/// A probe's place in the evidence. It writes what it learns at once, since it may be dropped at any moment.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    round: &'a Round,
    index: usize,
}

struct Round {
    evidence: RefCell<Evidence>,
    /// When each probe began.
    starts: RefCell<Vec<Instant>>,
    /// Something was learnt that may change the plan.
    news: Cell<bool>,
    /// The inquiries under way.
    inquiring: RefCell<Vec<Inquiry>>,
    /// Connections on which metrics can be had without another handshake.
    shared: RefCell<BTreeMap<Url, grpc::Session>>,
    resolver: Resolver,
    budget: Budget,
    client: Side,
    peer: Side,
    system_roots: LazyCell<Vec<Certificate>>,
    login: Option<Login>,
}

struct Side {
    credentials: Credentials,
    identity: Option<Identity>,
}

impl Round {
    fn new(evidence: Evidence) -> Self {
        let peer = if evidence.dials_as_member() {
            &evidence.dialer
        } else {
            &evidence.client
        };
        Self {
            client: Side::new(&evidence.client),
            peer: Side::new(peer),
            login: evidence.params.login.clone(),
            evidence: RefCell::new(evidence),
            starts: RefCell::default(),
            news: Cell::default(),
            inquiring: RefCell::default(),
            shared: RefCell::default(),
            resolver: Resolver::from_system(),
            budget: Budget::default(),
            system_roots: LazyCell::new(credentials::system_roots),
        }
    }

    async fn drive(&self, deadline: Instant, memory: &Memory) {
        let mut tasks: FuturesUnordered<LocalBoxFuture<()>> = FuturesUnordered::new();
        tasks.push(Box::pin(discovery::ask(
            &self.evidence,
            &self.resolver,
            &self.budget,
            memory,
            &self.news,
        )));
        let clocks_pending = Cell::new(true);
        let clocks = self.ask_time_servers().map(|()| clocks_pending.set(false));
        let mut clocks = std::pin::pin!(clocks.fuse());
        let mut asked = Vec::new();
        loop {
            self.age_pending_probes();
            let (plan, is_awaiting) = {
                let evidence = self.evidence.borrow();
                let view = View::new(&evidence);
                (
                    plan::next(&view),
                    self.inquiring
                        .borrow()
                        .iter()
                        .any(|inquiry| plan::awaits(&view, inquiry)),
                )
            };
            let is_new = |inquiry: &Inquiry| !asked.iter().any(|old| inquiry.repeats(old));
            let inquiries: Vec<_> = plan.inquiries.into_iter().filter(is_new).collect();
            let is_content = plan.is_content && inquiries.is_empty() && !is_awaiting;
            if Instant::now() >= deadline || is_content && !clocks_pending.get() {
                return;
            }
            tasks.extend(plan.probes.into_iter().map(|probe| self.start(probe)));
            for inquiry in inquiries {
                asked.push(inquiry.clone());
                self.inquiring.borrow_mut().push(inquiry.clone());
                tasks.push(self.inquire(inquiry).boxed_local());
            }
            let news = poll_fn(|cx| {
                while let Poll::Ready(Some(())) = tasks.poll_next_unpin(cx) {}
                let has_news = self.news.take();
                if clocks.poll_unpin(cx).is_ready() || has_news {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            });
            let _ = tokio::time::timeout_at(deadline.min(Instant::now() + TICK).into(), news).await;
        }
    }

    fn age_pending_probes(&self) {
        let (probes, starts) = (&mut self.evidence.borrow_mut().probes, self.starts.borrow());
        for (probe, start) in probes
            .iter_mut()
            .zip(starts.iter())
            .filter(|(probe, _)| !probe.done)
        {
            probe.elapsed = start.elapsed();
        }
    }

    fn start(&self, probe: Probe) -> LocalBoxFuture<'_, ()> {
        let Probe {
            url, port, origin, ..
        } = probe.clone();
        let (slot, start) = (
            Slot {
                round: self,
                index: self.starts.borrow().len(),
            },
            Instant::now(),
        );
        self.starts.borrow_mut().push(start);
        self.evidence.borrow_mut().probes.push(probe);
        Box::pin(async move {
            let dialer = self.dialer(&url, port, origin);
            let login = match &self.login {
                Some(login) if self.may_know_password(&url, origin) => Some(login),
                _ => None,
            };
            let outcome = match port {
                Port::Client => client::ask(slot, &url, dialer, login).await,
                Port::Peer => peer::ask(slot, &url, dialer).await,
            };
            if let Err(failure) = outcome {
                self.shared.borrow_mut().remove(&url);
                let spoke_tls = slot.get(|probe| !probe.link.chain.is_empty());
                slot.update(|probe| probe.outcome = Err(failure.clone()));
                let is_dropped = slot.get(Probe::is_dropped_after_handshake);
                let again = async {
                    match failure {
                        // An etcd that ends at that moment hangs up too, and then refuses.
                        _ if is_dropped
                            && matches!(
                                dialer.open(&url, &|_, _| ()).await,
                                Err(Failure::Refused)
                            ) =>
                        {
                            Failure::Closed(Stage::Tls)
                        }
                        _ if spoke_tls => failure,
                        _ => dialer.second_opinion(&url, failure).await,
                    }
                };
                if let Ok(failure) = tokio::time::timeout(Duration::from_millis(500), again).await {
                    slot.update(|probe| probe.outcome = Err(failure));
                }
            }
            slot.update(|probe| (probe.done, probe.elapsed) = (true, start.elapsed()));
            self.news.set(true);
        })
    }

    /// Anyone can get a certificate from a public CA, so only our own CA vouches for a URL that a server named.
    fn may_know_password(&self, url: &Url, origin: Origin) -> bool {
        let ours = &self.client.credentials;
        match origin {
            Origin::Given | Origin::Found => {
                !url.tls || url.is_loopback() || self.roots(ours).is_some()
            }
            Origin::Guessed => false,
            _ => url.tls && !ours.trusts_any && ours.roots().is_some(),
        }
    }

    fn dialer(&self, url: &Url, port: Port, origin: Origin) -> Dialer<'_> {
        let side = if port == Port::Client {
            &self.client
        } else {
            &self.peer
        };
        Dialer {
            resolver: &self.resolver,
            budget: &self.budget,
            roots: if url.tls {
                self.roots(&side.credentials)
            } else {
                None
            },
            identity: side.identity.as_ref(),
            // Nobody is told to use the address that etcd binds, so its certificate need not name it.
            checks_name: origin != Origin::Bound && !side.credentials.trusts_any,
            tolerates_old: true,
            now: self.evidence.borrow().now,
            segment: None,
        }
    }

    /// None where the issuer cannot be checked, which the certificates check reports as skipped.
    fn roots<'a>(&'a self, credentials: &'a Credentials) -> Option<&'a [Certificate]> {
        match credentials {
            Credentials {
                trusts_any: true, ..
            } => None,
            Credentials { ca: None, .. } => Some(&self.system_roots),
            _ => credentials.roots(),
        }
    }

    async fn inquire(&self, inquiry: Inquiry) {
        match inquiry.clone() {
            Inquiry::SignOfLife(ip) => {
                let is_alive = inquiry::is_alive(ip).await;
                self.evidence
                    .borrow_mut()
                    .alive
                    .extend(is_alive.then_some(ip));
            }
            Inquiry::SmallSegments(url) => {
                let works = inquiry::answers_in_small_segments(
                    &url,
                    self.dialer(&url, Port::Peer, Origin::Listed),
                )
                .await;
                self.evidence
                    .borrow_mut()
                    .small_segments_work
                    .extend(works.then_some(url));
            }
            Inquiry::Callers { ports, known } => {
                let stranger = inquiry::stranger(&ports, &known).await;
                self.evidence.borrow_mut().unknown_peer_ip = stranger;
            }
            Inquiry::Metrics { client, .. } => self.read_metrics(client).await,
            Inquiry::SecondRead { client, pid, .. } => self.read_again(client, pid).await,
            Inquiry::BehindProxy(port) => self
                .evidence
                .borrow_mut()
                .behind_proxy
                .extend(grpc_proxy::backends(port)),
            Inquiry::PeerRead { url, timeout } => {
                // The round may end first.
                self.evidence
                    .borrow_mut()
                    .peer_reads
                    .push((url.clone(), Read::Unanswered));
                let read = peer::read(&url, self.dialer(&url, Port::Peer, Origin::Listed));
                if let Ok(read) = tokio::time::timeout(timeout, read).await {
                    let reads = &mut self.evidence.borrow_mut().peer_reads;
                    reads.retain(|(asked, _)| *asked != url);
                    reads.extend(read.map(|read| (url, read)));
                }
            }
            Inquiry::SecondLook(urls) => {
                let opinions = inquiry::second_look(&urls, |url| {
                    self.dialer(url, Port::Client, Origin::Listed)
                })
                .await;
                self.evidence.borrow_mut().second_look = opinions;
            }
        }
        self.inquiring
            .borrow_mut()
            .retain(|other| *other != inquiry);
        self.news.set(true);
    }

    async fn read_metrics(&self, client: Url) {
        let (url, origin) = metrics::place(&self.evidence.borrow(), &client);
        let reading = metrics::Reading::of(&self.evidence.borrow());
        let open = self.shared.borrow().get(&url).cloned();
        let page =
            metrics::page(&url, open, self.dialer(&url, Port::Client, origin), reading).await;
        let evidence = &mut *self.evidence.borrow_mut();
        super::open_files::note_metrics(evidence, &client, &page);
        if let Ok(page) = &page {
            evidence.go_minor = evidence.go_minor.or_else(|| metrics::go_minor(page));
            let counters = metrics::counters(page).map(|counters| (client.clone(), counters));
            evidence.pace.pages.extend(counters);
        }
        evidence
            .fsyncs
            .push((client, page.and_then(|page| metrics::fsyncs(&page))));
    }

    async fn read_again(&self, client: Url, pid: Option<u32>) {
        let limit = self.evidence.borrow().params.max_latency;
        let open = self.shared.borrow().get(&client).cloned();
        let dialer = self.dialer(&client, Port::Client, Origin::Listed);
        let read = Box::pin(timing::second_read(&client, open, dialer, limit, pid)).await;
        let reads = &mut self.evidence.borrow_mut().pace.second_reads;
        reads.extend(read.map(|read| (client, read)));
    }

    async fn take_sample(&self) {
        let evidence = self.evidence.borrow().clone();
        let pace = sample::take(&evidence, |url, origin| {
            self.dialer(url, Port::Client, origin)
        })
        .await;
        self.evidence.borrow_mut().pace = pace;
    }

    /// Once one server has answered, the others get only a moment more.
    async fn ask_time_servers(&self) {
        let servers = self.evidence.borrow().params.ntp_servers.clone();
        let silent = |(host, _): &(String, u16)| (host.clone(), Err("does not answer".into()));
        self.evidence.borrow_mut().clock.servers = servers.iter().map(silent).collect();
        let ask = async |(index, (host, port)): (usize, &(String, u16))| {
            let reading = clock::ask(&self.resolver, host, *port).await;
            self.evidence.borrow_mut().clock.servers[index].1 = reading.clone();
            reading.is_ok()
        };
        let mut readings: FuturesUnordered<_> = servers.iter().enumerate().map(ask).collect();
        while readings.next().await == Some(false) {}
        let _ = tokio::time::timeout(Duration::from_millis(100), readings.count()).await;
    }
}

impl Side {
    fn new(credentials: &Credentials) -> Self {
        let pair = credentials.chain().zip(credentials.private_key());
        Self {
            identity: pair.and_then(|(chain, key)| Identity::new(chain, key).ok()),
            credentials: credentials.clone(),
        }
    }
}

impl Slot<'_> {
    pub fn get<T>(&self, read: impl FnOnce(&Probe) -> T) -> T {
        read(&self.round.evidence.borrow().probes[self.index])
    }

    pub fn reached(&self, stage: Stage, link: &Link) {
        self.update(|probe| {
            (probe.outcome, probe.link) = (Err(Failure::Silent(stage)), link.clone());
        });
    }

    pub fn share(&self, url: &Url, session: &grpc::Session) {
        let shared = &mut *self.round.shared.borrow_mut();
        if url.tls && shared.len() < MAX_SHARED {
            shared.insert(url.clone(), session.clone());
        }
    }

    /// Whether the round has the memory to keep this list.
    pub fn afford(&self, members: &[Listing]) -> Result<(), Failure> {
        self.round
            .budget
            .keep(members.iter().map(Listing::footprint).sum())
    }

    /// Adds to the answer, which from now on exists.
    pub fn answer(&self, add: impl FnOnce(&mut Answer)) {
        self.update(|probe| {
            let mut answer =
                std::mem::replace(&mut probe.outcome, Err(Failure::Refused)).unwrap_or_default();
            add(&mut answer);
            self.round
                .news
                .set(self.round.news.get() || answer.members.is_some());
            probe.outcome = Ok(answer);
        });
    }

    fn update(&self, change: impl FnOnce(&mut Probe)) {
        change(&mut self.round.evidence.borrow_mut().probes[self.index]);
    }
}
