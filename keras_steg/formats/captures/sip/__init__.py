"""What SIP and SDP tell about a stream: its call, its sender and its payload types."""
