"""The temporal models of Jung and Lease (2015), on river."""
