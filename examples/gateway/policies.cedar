// A list claim reaches Cedar as its JSON text, so a group is matched with its quotes.
@id("support-finds-orders")
permit (
  principal is AgentCore::OAuthUser,
  action == AgentCore::Action::"orders___find",
  resource == AgentCore::Gateway::"arn:aws:bedrock-agentcore:eu-west-1:111122223333:gateway/shop"
)
when { principal.hasTag("groups") && principal.getTag("groups") like "*\"support\"*" };

@id("support-refunds-a-little")
permit (
  principal is AgentCore::OAuthUser,
  action == AgentCore::Action::"orders___refund",
  resource == AgentCore::Gateway::"arn:aws:bedrock-agentcore:eu-west-1:111122223333:gateway/shop"
)
when { principal.hasTag("groups") && principal.getTag("groups") like "*\"support\"*" }
when {
  context.input.amount.greaterThan(decimal("0.0")) &&
  context.input.amount.lessThanOrEqual(decimal("50.0"))
};

@id("no-prompt-attacks")
forbid (
  principal is AgentCore::OAuthUser,
  action == AgentCore::Action::"orders___refund",
  resource == AgentCore::Gateway::"arn:aws:bedrock-agentcore:eu-west-1:111122223333:gateway/shop"
)
when guardrails {
  BedrockGuardrails::PromptAttack(["JAILBREAK"], [context.input.reason]).maxConfidenceScore().greaterThan(decimal("0.6"))
};
