//! Policies and schemas that lie inside the files of a host, such as a CloudFormation template.
