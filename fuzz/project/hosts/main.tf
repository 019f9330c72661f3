variable "limits" {
  type    = map(object({ most = optional(number, 9) }))
  default = { refund = { most = 500 }, find = {} }
}
locals { tools = [for name, _ in var.limits : lower(name) if name != ""] }
resource "aws_bedrockagentcore_gateway_target" "orders" {
  name = "orders"
  target_configuration {
    mcp {
      lambda {
        tool_schema {
          dynamic "inline_payload" {
            for_each = local.tools
            content {
              name = inline_payload.value
              input_schema {
                type = "object"
                property {
                  name     = "cents"
                  type     = "integer"
                  required = true
                }
              }
            }
          }
        }
      }
    }
  }
}
resource "aws_bedrockagentcore_policy" "limit" {
  for_each         = var.limits
  policy_engine_id = "engine"
  definition {
    cedar {
      statement = <<-CEDAR
        permit (principal, action == AgentCore::Action::"${format("orders___%s", each.key)}", resource is AgentCore::Gateway)
        %{for check in [">= 0", "<= ${each.value.most * 2}"]~}
        when { context.input.cents ${check} }
        %{endfor~}
        ;
      CEDAR
    }
  }
}
