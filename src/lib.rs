//! The internals of the `toolgate` binary. This library exists for tests and benchmarks and is no public API.
//!
//! Modules are grouped in layers, top first. Each imports only from its own layer or those below:
//! see `docs/architecture.md`.
#![doc(hidden)]

pub mod cli;
pub mod connect;
pub mod demo;
pub mod init;

pub mod analysis;
pub mod app;

pub mod admin;
pub mod inbound;

pub mod gateway;

pub mod catalog;
pub mod consent;
pub mod limits;

pub mod upstream;

pub mod telemetry;
pub mod trace;

pub mod audit;

pub mod policy;

pub mod auth;

pub mod net;
pub mod seal;
pub mod store;

pub mod settings;

pub mod sanitize;

pub mod mcp;
pub mod metrics;
pub mod refusal;

mod cohort;
mod hash;
mod hex;
pub mod json;
mod sync;

#[cfg(test)]
mod tests;
