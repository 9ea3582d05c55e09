# Listens on the node's loopback, and carries every connection over standard input and output.
# relay.py is the other end, and describes the frames. A node has perl-base, but no Python or socat.
use strict;
use IO::Select;
use IO::Socket::INET;
use Socket qw(IPPROTO_TCP TCP_NODELAY);

$SIG{PIPE} = 'IGNORE';
my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 512) or die "cannot listen: $!\n";
my $watched = IO::Select->new($listener, \*STDIN);
my ($last, $input, %socket_of, %id_of) = (0, '');

sub write_all {
    my ($handle, $data) = @_;
    while (length $data) {
        my $count = syswrite($handle, $data) or return 0;
        substr($data, 0, $count, '');
    }
    return 1;
}

sub frame {
    my ($id, $data) = @_;
    write_all(\*STDOUT, pack('N N/a*', $id, $data)) or exit;
}

sub drop {
    my $socket = delete $socket_of{$_[0]} or return;
    delete $id_of{$socket};
    $watched->remove($socket);
    close $socket;
    frame($_[0], '');
}

frame(0, $listener->sockport);
while (1) {
    for my $ready ($watched->can_read) {
        if ($ready == $listener) {
            my $socket = $listener->accept or next;
            setsockopt($socket, IPPROTO_TCP, TCP_NODELAY, 1);
            $socket_of{++$last} = $socket;
            $id_of{$socket} = $last;
            $watched->add($socket);
        } elsif ($ready == \*STDIN) {
            sysread(STDIN, $input, 65536, length $input) or exit;
            while (length $input >= 8) {
                my ($id, $size) = unpack('N N', $input);
                last if length $input < 8 + $size;
                my $data = substr(substr($input, 0, 8 + $size, ''), 8);
                drop($id) unless $size && $socket_of{$id} && write_all($socket_of{$id}, $data);
            }
        } elsif (my $id = $id_of{$ready}) {
            my $data;
            if (sysread($ready, $data, 65536)) { frame($id, $data) } else { drop($id) }
        }
    }
}
