apiVersion: cedar.k8s.aws/v1alpha1
kind: Policy
spec:
  content: |
    permit (principal, action, resource) when { resource.locked };
---
{ apiVersion: v1, kind: ConfigMap }
---
type: cedarv1
cedar: { policies: ["permit (principal, action, resource) when { false };"] }
more:
  - &one { name: one, on: true, text: "permit (principal, action, resource)\n when { 1 < 2 };" }
  - { <<: *one, name: two }
