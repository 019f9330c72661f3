//! Reads an identity source of Verified Permissions, from a host's file or from a fixture.

use precedent_base::input::{Code, Node, Problems};
use serde_json::Value as Json;

use super::json;
use super::variables::Variables;
use crate::engine::{IdentitySource, Prefix, Token};
use crate::official::EntityType;

const COGNITO_GROUPS: &str = "cognito:groups";

/// From the properties of CloudFormation's or Terraform's resource. `None` if a type is not known.
pub(super) fn declared(properties: &Json, variables: &Variables) -> Option<IdentitySource> {
    let entity_type = |name: &str| EntityType::from_normalized_str(name).ok();
    let principal = json::text_at(properties, &["principalEntityType"]);
    let group =
        |configuration| json::text_at(configuration, &["groupConfiguration", "groupEntityType"]);
    if let Some(cognito) = json::at(properties, &["configuration", "cognitoUserPoolConfiguration"])
    {
        return Some(IdentitySource {
            principal: entity_type(principal.unwrap_or("AWS::Cognito"))?,
            group: Some(entity_type(group(cognito).unwrap_or("AWS::CognitoGroup"))?),
            prefix: Prefix::Text(pool_id(json::text_at(cognito, &["userPoolArn"])?, variables)),
            group_claim: COGNITO_GROUPS.to_owned(),
            id_claim: "sub".to_owned(),
            token: None,
        });
    }
    let oidc = json::at(properties, &["configuration", "openIdConnectConfiguration"])?;
    let kinds = [("accessTokenOnly", Token::Access), ("identityTokenOnly", Token::Id)];
    let selection = kinds
        .into_iter()
        .find_map(|(key, kind)| Some((json::at(oidc, &["tokenSelection", key])?, kind)));
    let id_claim =
        selection.and_then(|(settings, _)| json::text_at(settings, &["principalIdClaim"]));
    Some(IdentitySource {
        principal: entity_type(principal?)?,
        group: group(oidc).and_then(entity_type),
        prefix: json::text_at(oidc, &["entityIdPrefix"])
            .map_or(Prefix::Undocumented, |it| Prefix::Text(it.to_owned())),
        group_claim: json::text_at(oidc, &["groupConfiguration", "groupClaim"])
            .unwrap_or_default()
            .to_owned(),
        id_claim: id_claim.unwrap_or("sub").to_owned(),
        token: selection.map(|(_, kind)| kind),
    })
}

/// The id that ends a user pool's ARN. For a pool in the same file, it is the name that policies use for it.
fn pool_id(arn: &str, variables: &Variables) -> String {
    let unknown = arn
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
        .filter(|it| !it.contains('}'));
    let name = match unknown.and_then(|name| name.rsplit_once('.')) {
        Some((resource, "Arn")) => resource.to_owned(),
        Some((resource, "arn")) => format!("{resource}.id"),
        _ => return arn.rsplit_once(":userpool/").map_or(arn, |(_, id)| id).to_owned(),
    };
    variables.get(&name).map_or_else(|| format!("${{{name}}}"), str::to_owned)
}

/// A fixture's `identitySource`.
pub fn read(node: Node<'_>, problems: &mut Problems) -> Option<IdentitySource> {
    let fields = problems.fields(
        node,
        "`identitySource`",
        &["principal", "group", "prefix", "groupClaim"],
    )?;
    let entity_type = |node: Node<'_>, problems: &mut Problems| {
        let name = EntityType::from_normalized_str(problems.text(node, "a type")?).ok();
        name.or_else(|| {
            problems.fail(node, Code::ValueInvalid, "this is not the name of an entity type")
        })
    };
    let text = |key, problems: &mut Problems| problems.text(fields.get(key)?, &format!("`{key}`"));
    let principal = problems.required(&fields, "principal")?;
    let prefix = text("prefix", problems).map(|prefix| prefix.trim_end_matches('|').to_owned());
    Some(IdentitySource {
        principal: entity_type(principal, problems)?,
        group: fields.get("group").and_then(|node| entity_type(node, problems)),
        prefix: prefix.map_or(Prefix::None, Prefix::Text),
        group_claim: text("groupClaim", problems).unwrap_or(COGNITO_GROUPS).to_owned(),
        id_claim: "sub".to_owned(),
        token: None,
    })
}
