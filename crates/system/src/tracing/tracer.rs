//! The handle by which the rest of this program directs a tracer's thread.

use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::unistd::Pid;

use super::bell::{Bell, Ringer};
use super::engine::Engine;
use super::hold::{HeldThread, HoldState};
use super::orders::{EngineOrder, Notice, Purpose, Sampler};
use crate::spawn_unpinned;
use crate::supervisor::presence::{self, Duty};

/// A tracer's thread may end just as an order is sent to it. The order is then sent again, up to this many times.
const ATTEMPTS: usize = 4;

/// Traces one process. When this is dropped, the process is released, and is let go as soon as no repair needs us.
pub struct Tracer {
    process: Pid,
    /// The way to the tracer's thread, if one has been started. That thread may have ended since.
    connection: Option<Connection>,
}

struct Connection {
    orders: Sender<EngineOrder>,
    ringer: Ringer,
}

/// A process whose threads all stand still. It goes on when this is dropped.
pub struct Held<'a> {
    tracer: &'a mut Tracer,
    pub threads: Vec<HeldThread>,
}

impl Tracer {
    /// Makes a tracer that is attached only for each hold.
    pub fn new(process: Pid) -> Self {
        Self { process, connection: None }
    }

    /// Stays attached to the process until one of the things happens that are sent to `notices`.
    pub fn follow(&mut self, notices: Sender<Notice>) -> Result<()> {
        self.request(|reply| EngineOrder::Attach(Purpose::Follow(notices.clone()), reply))
    }

    /// Attaches to a process and all that it starts, and samples each running thread a thousand times a second.
    pub fn sample(process: Pid, sampler: impl Sampler + 'static) -> Result<Self> {
        let (reply, attached) = mpsc::channel();
        let connection =
            Connection::start(process, EngineOrder::Attach(Purpose::Sample(Box::new(sampler)), reply))?;
        attached.recv().context("the tracer has ended")??;
        Ok(Self { process, connection: Some(connection) })
    }

    /// Brings all the threads to a standstill. If the user has suspended us, this first waits until we are resumed.
    pub fn hold(&mut self) -> Result<Held<'_>> {
        let threads = self.request(EngineOrder::Hold)?;
        Ok(Held { tracer: self, threads })
    }

    /// Sends an order and waits for its reply. It starts a thread for the tracer if there is none.
    fn request<T>(&mut self, order: impl Fn(Sender<Result<T>>) -> EngineOrder) -> Result<T> {
        for _ in 0..ATTEMPTS {
            presence::wait_until_present();
            let (reply, replies) = mpsc::channel();
            let unsent = match &self.connection {
                Some(connection) => connection.send(order(reply)).err(),
                None => Some(order(reply)),
            };
            if let Some(order) = unsent {
                self.connection = Some(Connection::start(self.process, order)?);
            }
            if let Ok(result) = replies.recv() {
                return result;
            }
        }
        Err(Errno::ESRCH.into())
    }

    fn send(&self, order: EngineOrder) {
        if let Some(connection) = &self.connection {
            _ = connection.send(order);
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.send(EngineOrder::Leave);
    }
}

impl Held<'_> {
    /// Says what has become of the hold since it began or was last renewed.
    pub fn state(&self) -> HoldState {
        let (reply, state) = mpsc::channel();
        self.tracer.send(EngineOrder::Check(reply));
        state.recv().unwrap_or(HoldState::Released)
    }

    /// Brings the threads to a standstill again. One that has disturbed the hold now stays stopped.
    pub fn renew(&mut self) -> Result<()> {
        self.threads = self.tracer.request(EngineOrder::Hold)?;
        Ok(())
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.tracer.send(EngineOrder::Release);
    }
}

impl Connection {
    fn start(process: Pid, first_order: EngineOrder) -> Result<Self> {
        let (bell, ringer) = Bell::new()?;
        let (orders, received) = mpsc::channel();
        let connection = Self { orders, ringer };
        _ = connection.send(first_order);
        let duty = Duty::begin();
        spawn_unpinned(move || {
            Engine::new(process).run(received, bell);
            drop(duty);
        })?;
        Ok(connection)
    }

    /// Gives the order back if the thread has ended.
    fn send(&self, order: EngineOrder) -> Result<(), EngineOrder> {
        self.orders.send(order).map_err(|unsent| unsent.0)?;
        self.ringer.ring();
        Ok(())
    }
}
