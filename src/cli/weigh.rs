//! `weigh`: what vtables cost the user's own program in size and in memory.

use anyhow::{Result, anyhow};

use super::arguments::{self, Form};
use super::output::Output;
use super::{Status, print};
use crate::record::Data;
use vtable_system::Request;
use vtable_system::supervisor::presence;
use vtable_weigh::collect;
use vtable_weigh::show::TYPES;

pub fn weigh(arguments: arguments::Weigh, typed: String) -> Result<String> {
    let arguments::Weigh { file, pid, at, out, json, command } = arguments;
    if pid.is_some() {
        presence::start_outside_job()?;
    } else if !command.is_empty() {
        presence::start()?;
    }
    let request = (!command.is_empty()).then(|| Request::new(command, json)).transpose()?;
    let output = Output::new(out.as_deref(), &[TYPES], Form::json_if(json))?;
    let (run, weighed) = match (file, pid, request) {
        (Some(file), ..) => (None, collect::file(&file)),
        (_, Some(pid), _) => (None, collect::process(pid)),
        (.., Some(request)) => collect::command(&request, at).map(|(run, weighed)| (Some(run), weighed))?,
        _ => unreachable!("one of them is required"),
    };
    let machine = vtable_system::unpinned_machine();
    let text = weighed.and_then(|weighed| output.publish_new(typed, machine, 1, Data::Weigh(weighed)));
    let failure =
        run.filter(|run| run.ending.status() != 0).and_then(|run| Some((run.ending.status(), run.mishap()?)));
    let Some((status, mishap)) = failure else { return text };
    let error = text.and_then(print).err().unwrap_or_else(|| anyhow!("the figures are from before that"));
    Err(error.context(Status(status as u8, format!("the command {mishap}"))))
}
