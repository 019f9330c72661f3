AWSTemplateFormatVersion: "2010-09-09"
Parameters:
  Pool: { Type: String, Default: pool-1 }
Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Properties: { BucketName: !Join ["-", [!Ref "AWS::StackName", !Select [0, !GetAZs ""]]] }
  Store:
    Type: AWS::VerifiedPermissions::PolicyStore
    Properties:
      ValidationSettings: { Mode: STRICT }
      Schema:
        CedarJson: |
          {"Cafe": {"entityTypes": {"Team": {}, "User": {"memberOfTypes": ["Team"]}, "Pot": {}},
                    "actions": {"brew": {"appliesTo": {"principalTypes": ["User"], "resourceTypes": ["Pot"]}}}}}
  CooksBrew:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        Static:
          Statement: !Sub |
            permit (principal in Cafe::Team::"${Pool}|cooks", action, resource);
  Guest:
    Type: AWS::VerifiedPermissions::PolicyTemplate
    Properties:
      PolicyStoreId: !Ref Store
      Statement: permit (principal == ?principal, action, resource == ?resource);
  JoBrews:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !GetAtt Store.PolicyStoreId
      Definition:
        TemplateLinked:
          PolicyTemplateId: !GetAtt Guest.PolicyTemplateId
          Principal: { EntityType: "Cafe::User", EntityId: jo }
          Resource: { EntityType: "Cafe::Pot", EntityId: "7" }
