//! Requests from production, alone or in logs.
