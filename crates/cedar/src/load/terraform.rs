//! Evaluates as much of a Terraform configuration as its policies need.
//!
//! `hcl-edit` parses. The evaluator is our own, because it has to be lazy, to carry values that only
//! a deployment knows, and to remember where each string is written. `hosts::terraform` picks the
//! resources to evaluate.

pub mod configuration;
mod expression;
mod file_functions;
mod functions;
mod instances;
pub mod placing;
mod references;
pub mod state;
mod template;
mod text_functions;
pub mod value;
