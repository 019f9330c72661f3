//! A second oracle: Cedar's symbolic compiler on whole policy sets, with none of our translations.

use cedar_policy::{Authorizer, Decision, Policy, PolicyId, PolicySet, Schema};
use cedar_policy_symcc::err::Error;
use cedar_policy_symcc::solver::LocalSolver;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema};

use super::{Groups, Version};

/// Whether it can compare two versions. It takes one schema, and knows nothing of fixed entities.
pub fn can_compare(old: &Version, new: &Version) -> bool {
    old.groups == Groups::InSchema
        && old.pieces == new.pieces
        && old.assume.fixed.is_empty()
        && new.assume.fixed.is_empty()
}

/// A request that `wider` allows and `narrower` denies, given the listed links and the shared facts.
pub fn only_allowed_by(wider: &Version, narrower: &Version) -> Option<String> {
    let schema: Schema = wider.schema().parse().unwrap();
    let facts: Vec<&String> = wider.assume.facts.intersection(&narrower.assume.facts).collect();
    let sets = [wider, narrower].map(|version| static_policies(version, &facts));
    let compiled_schema = CompiledSchema::new(&schema).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        // `CVC5` may name the wheel's solver, which answers only once its input ends.
        let mut command = tokio::process::Command::new("cvc5");
        command.args(["--lang", "smt", "--strings-exp", "--rlimit-per=1000000"]);
        let solver = LocalSolver::from_command(&mut command);
        let mut compiler = CedarSymCompiler::new(solver.unwrap()).unwrap();
        for environment in schema.request_envs() {
            let [first, second] = sets.each_ref().map(|set| {
                CompiledPolicySet::compile(set, &environment, &compiled_schema).unwrap()
            });
            let model = match compiler.check_implies_with_counterexample_opt(&first, &second).await
            {
                Ok(Some(model)) => model,
                Ok(None) | Err(Error::SolverUnknown) => continue,
                Err(error) => panic!("{error}"),
            };
            let decide =
                |set| Authorizer::new().is_authorized(&model.request, set, &model.entities);
            let decisions = sets.each_ref().map(|set| decide(set).decision());
            assert_eq!(decisions, [Decision::Allow, Decision::Deny], "{model}");
            return Some(model.to_string());
        }
        None
    })
}

/// SymCC takes no templates, so each link is written out. Each fact becomes a forbid.
fn static_policies(version: &Version, facts: &[&String]) -> PolicySet {
    let mut texts: Vec<String> =
        version.policies.values().filter(|text| !text.contains('?')).cloned().collect();
    for link in version.links.values() {
        let template = &version.policies[&link.template];
        let text = template.replace("?principal", link.principal.as_ref().unwrap());
        texts.push(text.replace("?resource", link.resource.as_ref().unwrap()));
    }
    for fact in facts {
        texts.push(format!("forbid (principal, action, resource) unless {{ {fact} }};"));
    }
    let parse = |(at, text): (usize, &String)| {
        Policy::parse(Some(PolicyId::new(at.to_string())), text).unwrap()
    };
    PolicySet::from_policies(texts.iter().enumerate().map(parse)).unwrap()
}
