"""From pcap and pcapng to the events of RTP streams."""
