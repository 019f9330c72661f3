AWSTemplateFormatVersion: "2010-09-09"
Description: Who may borrow and retire the tools of a tool library.

Parameters:
  UserPool:
    Type: String
    Description: The Cognito user pool, whose id starts each user's and group's id.
  LoanLimit:
    Type: Number
    Default: 3

Resources:
  Store:
    Type: AWS::VerifiedPermissions::PolicyStore
    Properties:
      ValidationSettings: { Mode: STRICT }
      Schema:
        CedarJson: |
          {"Library": {
            "entityTypes": {
              "Group": {},
              "User": {
                "memberOfTypes": ["Group"],
                "shape": {"type": "Record", "attributes": {"loans": {"type": "Long"}}}
              },
              "Shelf": {},
              "Tool": {"memberOfTypes": ["Shelf"]}
            },
            "actions": {
              "borrow": {"appliesTo": {"principalTypes": ["User"], "resourceTypes": ["Tool"]}},
              "retire": {"appliesTo": {"principalTypes": ["User"], "resourceTypes": ["Tool"]}}
            }
          }}

  MembersBorrow:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        Static:
          Statement: !Sub |
            permit (
              principal in Library::Group::"${UserPool}|members",
              action == Library::Action::"borrow",
              resource
            );

  TooManyLoans:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        Static:
          Statement: !Sub |
            forbid (principal, action == Library::Action::"borrow", resource)
            when { principal.loans >= ${LoanLimit} };

  Keeper:
    Type: AWS::VerifiedPermissions::PolicyTemplate
    Properties:
      PolicyStoreId: !Ref Store
      Statement: |
        permit (principal in ?principal, action == Library::Action::"retire", resource in ?resource);

  GardenersKeepTheGardenShelf:
    Type: AWS::VerifiedPermissions::Policy
    Properties:
      PolicyStoreId: !Ref Store
      Definition:
        TemplateLinked:
          PolicyTemplateId: !GetAtt Keeper.PolicyTemplateId
          Principal: { EntityType: "Library::Group", EntityId: !Sub "${UserPool}|gardeners" }
          Resource: { EntityType: "Library::Shelf", EntityId: garden }
