Parameters:
  Stage: { Type: String, Default: "a,b" }
Mappings: { Teams: { a: { Name: staff } } }
Conditions:
  IsA: !Equals [!Select [0, !Split [",", !Ref Stage]], a]
  Both: !And [!Condition IsA, !Not [!Equals [x, y]]]
Resources:
  Store:
    Type: AWS::VerifiedPermissions::PolicyStore
    Properties:
      Schema:
        CedarJson: { "Fn::ToJsonString": { More: { entityTypes: { Thing: {} }, actions: {} } } }
  One:
    Type: AWS::VerifiedPermissions::Policy
    Condition: Both
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        Static:
          Statement: !Sub
            - >
              permit (principal in Team::"${Name}", action, resource)
              when { "${!x} {{resolve:ssm:x}}" != "${Store.Arn}" };
            - Name: !FindInMap [Teams, a, Name]
  Two:
    Type: AWS::VerifiedPermissions::PolicyTemplate
    Properties:
      PolicyStoreId: !GetAtt [Store, PolicyStoreId]
      Statement: !Join ["\n", ["// \u00e9", 'permit (principal == ?principal, action, resource);']]
  Alias:
    Type: AWS::VerifiedPermissions::PolicyStoreAlias
    Properties: { AliasName: policy-store-alias/a, PolicyStoreId: !Ref Store }
  Nested:
    Type: AWS::CloudFormation::Stack
    Properties: { TemplateURL: picked.yaml, Parameters: { Id: !Sub "${Store}" } }
  Three:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        TemplateLinked:
          PolicyTemplateId: !Ref Two
          Principal: { EntityType: User, EntityId: !ImportValue user }
          Resource: !If [IsA, !Ref "AWS::NoValue", { EntityType: Doc, EntityId: plan }]
