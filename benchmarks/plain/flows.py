"""nfstream's documented route to statistics and payloads. As a program, it only iterates."""

import sys

from nfstream import NFPlugin, NFStreamer


class Payload(NFPlugin):
    def on_init(self, packet, flow):
        flow.udps.payload = b""
        self.on_update(packet, flow)

    def on_update(self, packet, flow):
        if packet.payload_size and len(flow.udps.payload) < 7500:
            new = packet.ip_packet[-packet.payload_size :]
            flow.udps.payload = (flow.udps.payload + new)[:7500]


def flows(capture, *plugins):
    # One meter is its cheapest in CPU time: each further one reads the whole file again.
    options = {"idle_timeout": 180, "active_timeout": 60, "statistical_analysis": True}
    return NFStreamer(str(capture), udps=[Payload(), *plugins], n_meters=1, **options)


if __name__ == "__main__":
    print(sum(flow.bidirectional_packets for capture in sys.argv[1:] for flow in flows(capture)))
